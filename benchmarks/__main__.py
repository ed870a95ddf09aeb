"""Runs the benchmarks, each in a process of its own, and rewrites their figures in the docs.

python -m benchmarks            all of them
python -m benchmarks running    only benchmarks/running.py
"""

import argparse
from importlib import import_module

from benchmarks.harness import in_new_process
from benchmarks.page import PAGE, line, rewritten

TOPICS = (
    "running",
    "previews",
    "memory",
    "comparing",
    "static",
    "drawing",
    "diff",
    "training",
    "growth",
    "scaling",
)
_ALL = *TOPICS, "mutation"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", default=_ALL, help=", ".join(_ALL))
    topics = parser.parse_args().topics
    if unknown := set(topics).difference(_ALL):
        parser.error(f"no benchmark is called {unknown.pop()!r}: there are {', '.join(_ALL)}")
    for topic in topics:
        if topic == "mutation":  # It counts rather than times, and has a page of its own.
            in_new_process(import_module("benchmarks.mutation.__main__").publish)
            continue
        rows = in_new_process(import_module(f"benchmarks.{topic}").measure)
        print("".join(line(topic, row) for row in rows), flush=True)
        PAGE.write_text(rewritten(PAGE.read_text("utf-8"), topic, rows), "utf-8")


if __name__ == "__main__":
    main()
