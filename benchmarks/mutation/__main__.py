"""Runs the mutation benchmark, or single cases of it.

python -m benchmarks.mutation                 all of it, and rewrites docs/verdict.md
python -m benchmarks.mutation --seed 7        other cases, and only prints the figures
python -m benchmarks.mutation 7/mlp/float16/100/op-3 --save folder
"""

import argparse
from pathlib import Path

import numpy as np
import onnx

from benchmarks.mutation import figures, plan
from benchmarks.mutation.cases import Cases
from benchmarks.mutation.subjects import Subject
from benchmarks.mutation.verdicts import Judges

PUBLISHED_SEED = 5


def publish() -> None:
    text = figures.figures_of(plan.run(plan.shares(PUBLISHED_SEED)), PUBLISHED_SEED)
    print(text)
    figures.PAGE.write_text(figures.rewritten(figures.PAGE.read_text("utf-8"), text), "utf-8")


def rerun(case_id: str, folder: Path | None) -> None:
    seed, name, dtype, magnitude, case_name = case_id.split("/")
    cases = Cases(Subject(int(seed), name, dtype, float(magnitude)))
    if (case := cases.named(case_name)) is None:
        raise SystemExit(f"{case_id} is no case that counts")
    print(Judges(cases).verdict(case))
    if folder is not None:
        (folder := folder / case_id.replace("/", "_")).mkdir(parents=True)
        onnx.save(cases.model, folder / "before.onnx")
        onnx.save(case.model, folder / "after.onnx")
        for index, (input_name, array) in enumerate(cases.feed.items()):
            tensor = onnx.numpy_helper.from_array(np.asarray(array), input_name)
            onnx.save_tensor(tensor, folder / f"input_{index}.pb")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation")
    parser.add_argument("ids", nargs="*", help="cases to run alone")
    parser.add_argument("--seed", type=int, help="run the cases of this seed")
    parser.add_argument("--save", type=Path, help="a folder for those cases' models and inputs")
    options = parser.parse_args()
    for case_id in options.ids:
        rerun(case_id, options.save)
    if options.seed is not None:
        print(figures.figures_of(plan.run(plan.shares(options.seed)), options.seed))
    elif not options.ids:
        publish()


if __name__ == "__main__":
    main()
