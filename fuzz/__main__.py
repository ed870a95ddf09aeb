"""Mutate good files, and keep those that make a reader hang, swell or raise a foreign error."""

import argparse
import time
from pathlib import Path

from fuzz.campaign import Campaign
from fuzz.targets import TARGETS

parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("--reader", choices=TARGETS, action="append", help="default: all")
parser.add_argument("--seconds", type=float, default=60, help="for each reader")
parser.add_argument("--seed", type=int, default=int(time.time()), help="default: the time")
parser.add_argument("--finds", type=Path, default=Path("build/fuzz"), help="where to keep them")
options = parser.parse_args()

faults = 0
for reader in options.reader or TARGETS:
    tried, opened, faulty = Campaign(reader, options.seed, options.finds).run(options.seconds)
    print(f"{reader}, seed {options.seed}: {tried:,} tried, {opened:,} opened, {faulty:,} faulty")
    faults += faulty
raise SystemExit(f"The inputs and their reports are in {options.finds}" if faults else 0)
