"""Prints the tables in docs/pytorch.md: `python -m benchmarks.exports [MODEL ...]`."""

import argparse
import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.exports import conversions
from benchmarks.exports.cases import Outcome, Trials
from benchmarks.exports.models import MODELS

FAULTS = {"TorchScript": 22, "dynamo": 12}
CONVERTED, CONVERTED_FAULTS = ("ResNet-18", "MiniLM"), 6
CONVERSIONS = [*conversions.EXACT, *conversions.QUANTISING]


def row(outcome: Outcome) -> str:
    def share(found: list[bool] | None) -> str:
        return "" if found is None else f"{sum(found)} of {len(found)}"

    cells = [outcome.model, outcome.conversion or outcome.exporter]
    if outcome.refusal:
        cells += ["does not export", *[""] * 6]
    else:
        cells += ["alarm" if outcome.alarm else "agrees", share(outcome.found)]
        cells += [share(outcome.peer_found)]
        cells += [
            f"{outcome.seconds[job]:.2f}" for job in ("eager", "capture", "compare", "export")
        ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.exports")
    parser.add_argument("models", nargs="*", help=", ".join(MODELS))
    parser.add_argument("--exporter", choices=[*FAULTS, *CONVERSIONS], nargs="+", help="only these")
    parser.add_argument("--converted", action="store_true", help="convert TorchScript's exports")
    parser.add_argument("--faults", type=int, help="how many for each model and exporter")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = []
    for name in options.models or (CONVERTED if options.converted else MODELS):
        torch.manual_seed(options.seed)
        model, inputs = MODELS[name]()
        for way in options.exporter or (CONVERSIONS if options.converted else FAULTS):
            exporter, conversion = (way, "") if way in FAULTS else ("TorchScript", way)
            if (name, exporter) == ("T5-small", "dynamo"):
                # It cannot export T5's fused attention.
                model.model.set_attn_implementation("eager")
                for stack in (model.model.encoder, model.model.decoder):
                    stack.set_attn_implementation("eager")
            count = FAULTS.get(way, CONVERTED_FAULTS) if options.faults is None else options.faults
            with TemporaryDirectory() as folder:
                trials = Trials(Outcome(name, exporter, conversion), model, inputs, Path(folder))
                trials.run(count, options.seed)
            rows.append(row(trials.outcome))
            print(rows[-1], trials.outcome.refusal[:200], flush=True)
    print("", *rows, sep="\n")


if __name__ == "__main__":
    main()
