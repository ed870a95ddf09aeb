"""Prints the table in docs/pytorch.md: `python -m benchmarks.exports [MODEL ...]`."""

import argparse
import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.exports.cases import Outcome, Trials
from benchmarks.exports.models import MODELS

FAULTS = {"TorchScript": 22, "dynamo": 12}


def row(outcome: Outcome) -> str:
    def share(found: list[bool] | None) -> str:
        return "" if found is None else f"{sum(found)} of {len(found)}"

    cells = [outcome.model, outcome.exporter]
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
    parser.add_argument("models", nargs="*", default=MODELS, help=", ".join(MODELS))
    parser.add_argument("--exporter", choices=FAULTS, help="only this one")
    parser.add_argument("--faults", type=int, help="how many for each model and exporter")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = []
    for name in options.models:
        torch.manual_seed(options.seed)
        model, inputs = MODELS[name]()
        for exporter in [options.exporter] if options.exporter else FAULTS:
            if (name, exporter) == ("T5-small", "dynamo"):
                # It cannot export T5's fused attention.
                model.model.set_attn_implementation("eager")
                for stack in (model.model.encoder, model.model.decoder):
                    stack.set_attn_implementation("eager")
            count = FAULTS[exporter] if options.faults is None else options.faults
            with TemporaryDirectory() as folder:
                trials = Trials(Outcome(name, exporter), model, inputs, Path(folder))
                trials.run(count, options.seed)
            rows.append(row(trials.outcome))
            print(rows[-1], trials.outcome.refusal[:200], flush=True)
    print("", *rows, sep="\n")


if __name__ == "__main__":
    main()
