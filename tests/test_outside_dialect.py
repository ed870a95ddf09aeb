"""The dialect in docs/extending.md, installed by its entry point and used in a new process."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
USE = """
import json, sys, irviz
from irviz import relay

irviz.run(relay.nn.relu(relay.const([1.0])))
before_use = "filters" in sys.modules
feed = {"signal": [-2, 0.25, 3]}
a, b = irviz.load("a.filters"), irviz.load("b.filters")
irviz.save(a, "a.dot")
irviz.save(relay.nn.relu(relay.var("x", shape=(2,))), "relu.dot")
irviz.save(a, "a.relay")
print(json.dumps({
    "before_use": before_use,
    "output": irviz.run(irviz.load("a.relay"), feed)[0].tolist(),
    "flops": irviz.summary(a, dims={"samples": 10}).total.flops,
    "changed": irviz.diff(a, b).changed,
    "first": irviz.compare(a, b, feed).first.name,
}))
"""


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture
def python(tmp_path):
    (tmp_path / "filters.py").write_text(block("py"))
    ((group, entries),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {place}" for name, place in entries.items())]
    (info := tmp_path / "filters-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: filters\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
    (tmp_path / "a.filters").write_text("gain 2\n\nlimit 3\noverdrive 0.5\n")
    (tmp_path / "b.filters").write_text("gain 2\n\nlimit 1\noverdrive 0.5\n")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "text": True}
    return lambda *words: subprocess.run([sys.executable, *words], capture_output=True, **options)


def test_it_loads_draws_runs_diffs_and_compares(python, tmp_path):
    done = python("-c", USE)
    assert done.returncode == 0, done.stderr
    expected = np.clip(np.clip(np.array([-2, 0.25, 3]) * 2, -3, 3) * 0.5, -1, 1)
    assert json.loads(done.stdout) == {
        "before_use": False,
        "output": expected.tolist(),
        "flops": 40,
        "changed": [[1, 1]],
        "first": "limit3",
    }

    def colour(file, op):
        lines = (tmp_path / file).read_text().splitlines()
        return re.search(r'> color="(#\w+)"', next(line for line in lines if f"{op}</b>" in line))[
            1
        ]

    assert colour("a.dot", "limit") == colour("relu.dot", "relu") != colour("a.dot", "gain")
    assert str(tmp_path) not in (tmp_path / "a.relay").read_text()


def test_a_broken_dialect_is_named_and_spoils_no_other_file(python, tmp_path):
    (tmp_path / "filters.py").write_text("raise ImportError('no such driver')")
    (tmp_path / "m.relay").write_text("def @main(%x: float32) { nn.relu(%x) }")
    assert python("-m", "irviz", "print", "m.relay").returncode == 0
    done = python("-m", "irviz", "print", "a.filters")
    assert done.returncode == 2
    assert "the dialect 'filters'" in done.stderr and "no such driver" in done.stderr
