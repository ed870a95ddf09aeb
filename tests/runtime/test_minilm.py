import numpy as np
import pytest

import irviz
from irviz.ir.errors import RunError
from tests.support.models import minilm_feed, model_path


@pytest.fixture(scope="module")
def minilm():
    return irviz.load(model_path("minilm"))


def test_a_token_outside_its_table_is_reported(minilm):
    feed = minilm_feed()
    feed["input_ids"][0, 5] = 30522
    with pytest.raises(RunError, match=r"word_embeddings/Gather.*30522"):
        irviz.run(minilm, feed)


def test_samples_stay_within_the_tables(minilm):
    feed = irviz.sample_inputs(minilm, dims={"sequence_length": 128})
    assert 20_000 < feed["input_ids"].max() < 30_522
    assert set(feed["token_type_ids"].flat) == {0, 1}
    assert feed["attention_mask"].all()
    assert np.isfinite(irviz.run(minilm, feed)[0]).all()
