import io
import subprocess
import sys

import pytest

from irviz.debug import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "quiet_seconds", "shows"),
    [(Terminal, 0, True), (Terminal, 1000, False), (io.StringIO, 0, False)],
)
def test_a_bar_shows_only_for_slow_work_on_a_terminal(monkeypatch, stream, quiet_seconds, shows):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(sys, "stderr", output := stream())
    with progress.progress_or_bar(None) as report:
        report(1, 2)
    assert ("Comparing" in output.getvalue()) == shows


def test_a_bar_leaves_no_thread_and_the_start_method_free():
    script = """
import multiprocessing, threading
from irviz.debug import progress
progress._QUIET_SECONDS = 0
threads = threading.enumerate()
with progress.progress_or_bar(None) as report:
    report(1, 2)
multiprocessing.set_start_method("spawn")
assert threading.enumerate() == threads
"""
    subprocess.run([sys.executable, "-c", script], check=True)
