"""Prints the figures of docs/precision.md. Each side starts in a new process.

python -m benchmarks.repair                all cases
python -m benchmarks.repair minilm-int8    only that one
"""

import argparse
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.repair.models import QUANTISED, T5_ENCODERS
from benchmarks.repair.rows import float16_row, quantised_row


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.repair")
    everything = [*QUANTISED, *T5_ENCODERS]
    parser.add_argument("cases", nargs="*", default=everything, help=", ".join(everything))
    names = parser.parse_args().cases
    if unknown := set(names).difference(everything):
        parser.error(f"no case is called {unknown.pop()!r}: there are {', '.join(everything)}")
    logging.disable(logging.WARNING)
    for name in names:
        with TemporaryDirectory() as folder:
            if name in QUANTISED:
                print(quantised_row(name, Path(folder)), flush=True)
                continue
            for headroom in (None, 4):
                print(float16_row(name, Path(folder), headroom), flush=True)


if __name__ == "__main__":
    main()
