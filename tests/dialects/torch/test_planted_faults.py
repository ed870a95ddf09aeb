"""A slice of the benchmark, on a small model."""

import pytest

from benchmarks.exports.cases import Outcome, Trials
from tests.dialects.torch.nets import net


@pytest.mark.parametrize("exporter", ["TorchScript", "dynamo"])
def test_planted_faults_lead_to_their_lines(exporter, tmp_path):
    model, image = net()
    model.register_forward_hook(lambda module, inputs, outputs: outputs["logits"])
    trials = Trials(outcome := Outcome("small", exporter), model, (image,), tmp_path)
    trials.run(count=6, seed=0)
    assert (outcome.refusal, outcome.alarm, outcome.found) == ("", False, [True] * 6)
