import json
import struct

import numpy as np
import pytest

from irviz.dialects.relay.params import load_param_dict, save_param_dict
from irviz.ir.errors import LoadError, SaveError
from tests.support.reference import DATA, tensor

BYTES = (DATA / "relay" / "networks" / "small.params").read_bytes()
RECORDS = json.loads((DATA / "relay" / "networks" / "small.params.json").read_text())


def test_recorded_bytes_load():
    params = load_param_dict(bytearray(BYTES))
    assert params.keys() == RECORDS.keys()
    for name, record in RECORDS.items():
        np.testing.assert_array_equal(params[name].numpy(), tensor(record), strict=True)


def test_saving_in_the_same_order_gives_the_recorded_bytes():
    assert save_param_dict({n: tensor(RECORDS[n]) for n in load_param_dict(BYTES)}) == BYTES


def test_memory_layout_and_byte_order_do_not_matter():
    array = np.arange(6, dtype="float32").reshape(2, 3)
    odd = np.asfortranarray(array).astype(">f4")
    assert save_param_dict({"w": odd}) == save_param_dict({"w": array})


def test_bytes_cut_anywhere_are_refused():
    for size in range(len(BYTES)):
        with pytest.raises(LoadError, match="cut short"):
            load_param_dict(BYTES[:size])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"x" * 64, "do not start as a parameter file"),
        (BYTES + b"\0", "1 bytes follow"),
        (BYTES.replace(b"half", b"mask"), "two tensors called 'mask'"),
        (BYTES.replace(struct.pack("<3q", 1, 2, 2), struct.pack("<3q", 2**40, 2, 2)), "at 'table'"),
        ("small.params", "expected the bytes"),
    ],
    ids=range(5),
)
def test_damage_is_named(data, message):
    with pytest.raises(LoadError, match=message):
        load_param_dict(data)


@pytest.mark.parametrize("value", [None, [[1], [2, 3]]])
def test_what_is_no_tensor_is_not_saved(value):
    with pytest.raises(SaveError, match="'w'"):
        save_param_dict({"w": value})
