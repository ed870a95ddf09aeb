"""What a user sees at a notebook's prompt."""

from pathlib import Path

import jedi
import pytest
from IPython.core.interactiveshell import InteractiveShell

import irviz

FAULTY_CELL = """
import irviz
def open_it():
    return irviz.load("absent.onnx")
open_it()
"""


@pytest.fixture
def shell(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    running = InteractiveShell.instance(colors="nocolor")
    yield running
    running.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_an_error_shows_the_users_frames_and_ours_only_when_asked(shell, capsys):
    shell.run_cell(FAULTY_CELL)
    short = capsys.readouterr().out
    assert "in open_it()" in short and "cannot open absent.onnx" in short
    assert "in load(" not in short

    shell.run_line_magic("xmode", "Verbose")
    shell.run_cell(FAULTY_CELL)
    assert "in load(" in capsys.readouterr().out


def test_every_public_name_completes_and_has_a_docstring():
    assert set(irviz.__all__) <= set(dir(irviz))
    assert [name for name in irviz.__all__ if not getattr(irviz, name).__doc__] == []


def test_an_editor_offers_every_public_name_without_running_anything():
    project = jedi.Project(Path(irviz.__file__).parents[1])
    script = jedi.Script("import irviz\nirviz.", project=project)
    assert set(irviz.__all__) <= {completion.name for completion in script.complete()}
