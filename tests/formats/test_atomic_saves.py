"""Whatever stops a save, the folder holds either the old files or the new ones."""

import errno
import itertools
import os
import resource
import shutil
import signal
from contextlib import contextmanager

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.formats.files import atomic_write
from irviz.ir.errors import SaveError
from irviz.view.handler import RequestHandler
from irviz.view.scene import make_scene

FEED = {"x": np.ones(1000, "float32")}
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def module(weight):
    x = relay.var("x", shape=(1000,))
    return irviz.IRModule.from_expr(x * relay.const(np.full(1000, weight, "float32")))


def saving(name, **options):
    return lambda weight, folder: irviz.save(module(weight), folder / name, **options)


def save_piece(weight, folder):
    feed = {"x": FEED["x"] * weight}
    handler = RequestHandler(make_scene(module(weight)), lambda *_: None, inputs=feed)
    path = str(folder / "piece.onnx")
    handler.answer({"type": "save", "outputs": [0], "path": path, "overwrite": True})


def save_reproducer(weight, folder):
    irviz.compare(module(0), module(weight), FEED).first.save(folder)


SEVERAL_FILES = [saving("m.onnx", external_data=True), save_piece, save_reproducer]
ONE_FILE = [
    *map(saving, ("m.onnx", "m.relay", "m.html", "m.dot")),
    pytest.param(saving("m.svg"), marks=needs_graphviz),
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextmanager
def disk_full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def before_each_rename(monkeypatch, folder, act):
    rename, count = os.replace, itertools.count()

    def replace(source, target):
        if os.path.dirname(target) == str(folder):
            act(next(count))
        rename(source, target)

    monkeypatch.setattr(os, "replace", replace)


@pytest.mark.parametrize("save", ONE_FILE + SEVERAL_FILES)
def test_a_full_disk_leaves_the_old_files(save, tmp_path):
    save(1, tmp_path)
    old = contents(tmp_path)
    with pytest.raises(SaveError, match="File too large"), disk_full_after(300):
        save(2, tmp_path)
    assert contents(tmp_path) == old


@pytest.mark.parametrize("save", SEVERAL_FILES)
@pytest.mark.parametrize("failing", range(4))
def test_a_failed_rename_leaves_the_old_files(save, failing, tmp_path, monkeypatch):
    def fail(count):
        if count == failing:
            raise OSError(errno.EIO, "Input/output error")

    save(1, tmp_path)
    old = contents(tmp_path)
    before_each_rename(monkeypatch, tmp_path, fail)
    with pytest.raises(SaveError, match="Input/output error"):
        save(2, tmp_path)
    assert contents(tmp_path) == old


def test_a_model_never_stands_beside_the_weights_of_another(tmp_path, monkeypatch):
    def look(count):
        if (tmp_path / "m.onnx").exists():
            results.append(irviz.run(irviz.load(tmp_path / "m.onnx"), FEED)[0][0])

    results = []
    irviz.save(module(1), tmp_path / "m.onnx", external_data=True)
    before_each_rename(monkeypatch, tmp_path, look)
    irviz.save(-module(2)["main"].body, tmp_path / "m.onnx", external_data=True)
    look(None)
    assert set(results) == {1, -2}


def test_an_interrupt_waits_for_the_last_rename(tmp_path, monkeypatch):
    irviz.save(module(1), tmp_path / "m.onnx", external_data=True)
    before_each_rename(monkeypatch, tmp_path, lambda count: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        irviz.save(module(2), tmp_path / "m.onnx", external_data=True)
    assert contents(tmp_path).keys() == {"m.onnx", "m.onnx.data"}
    assert irviz.run(irviz.load(tmp_path / "m.onnx"), FEED)[0][0] == 2


def test_an_interrupt_while_writing_leaves_the_old_file(tmp_path):
    (tmp_path / "m").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "m") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"m": b"old"}


def test_a_private_file_is_private_throughout(tmp_path):
    (tmp_path / "m").touch(0o600)
    with atomic_write(tmp_path / "m") as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600
