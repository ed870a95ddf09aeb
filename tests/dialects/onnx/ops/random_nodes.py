"""Seeded random nodes of every version of an op, with odd dtypes, sizes, axes and attributes.

A recipe gives a node's inputs by position and the rest by name. A name is an attribute or an input,
whichever it is in the version drawn, and is left out where that version has neither. The recipes
keep clear of the cases in which ONNX Runtime departs from the specification.
"""

import math
import zlib
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.dialects.onnx.ops.one_node import OneNode

DTYPES = {"float": "float32", "double": "float64", "float16": "float16", "bool": "bool"}
DTYPES |= {f"{u}int{bits}": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
RECIPES = {}
# ONNX Runtime lags behind onnx.
OLDEST, NEWEST = 7, 27
SCHEMAS = [s for s in onnx.defs.get_all_schemas_with_history() if not (s.domain or s.deprecated)]


@cache
def versions(op_type):
    """The opsets in which `op_type` changed."""
    changes = {max(schema.since_version, OLDEST) for schema in SCHEMAS if schema.name == op_type}
    return sorted(version for version in changes if version <= NEWEST)


class Draw:
    """The random choices for one node."""

    def __init__(self, op_type, seed):
        self.rng = np.random.default_rng([zlib.crc32(op_type.encode()), seed])
        self.op_type, self.opset = op_type, versions(op_type)[seed % len(versions(op_type))]
        self.schema = onnx.defs.get_schema(op_type, self.opset)
        self.formals = [formal.name for formal in self.schema.inputs]
        self.dtype = self.dtype_of(0)

    def dtype_of(self, position):
        types = self.schema.inputs[position].types
        allowed = [dtype for name, dtype in DTYPES.items() if f"tensor({name})" in types]
        return "float32" if "float32" in allowed and self.one(0, 1) else self.one(*allowed)

    def has(self, name):
        return name in self.formals or name in self.schema.attributes

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def maybe(self, value):
        return self.one(None, value)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def shape(self, least_rank=0, *, empty=True):
        sizes = (1, 2, 2, 3, 3, 4, 4, 5, 5, 7, 0 if empty else 1)
        return [self.one(*sizes) for _ in range(self.int(least_rank, 4))]

    def broadcasting(self, shape):
        return [self.one(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def axis(self, rank):
        return self.int(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank, least=1):
        chosen = self.rng.permutation(rank)[: self.int(min(least, rank), rank)].tolist()
        return [axis - self.one(0, rank) * (self.opset >= 11) for axis in chosen]

    def tensor(self, shape=None, dtype=None, low=-6, high=6):
        dtype = dtype or self.dtype
        low = max(low, 0) if dtype.startswith("uint") else low
        values = self.rng.uniform(low, high, self.shape() if shape is None else shape)
        # Halves make ties, and are exact in every float.
        values = self.one(values, np.round(values * 2) / 2)
        return np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)

    def positive(self, shape=None, dtype=None):
        return self.tensor(shape, dtype, 1, 4)

    def indices(self, shape, size, dtype="int64"):
        return self.rng.integers(-size if self.opset >= 11 else 0, size, shape).astype(dtype)

    def node(self, *inputs, outputs=1, **named):
        """The node. The inputs that are given by name decide its shapes."""
        inputs, attributes, deciding = list(inputs), {}, set()
        for name, value in named.items():
            if value is not None and name in self.formals:
                position = self.formals.index(name)
                inputs += [None] * (position + 1 - len(inputs))
                inputs[position] = np.asarray(value, getattr(value, "dtype", "int64"))
                deciding.add(f"x{position}")
            elif value is not None and name in self.schema.attributes and np.size(value):
                attributes[name] = value.tolist() if isinstance(value, np.ndarray) else value
        return OneNode(
            self.op_type, self.opset, *inputs, outputs=outputs, deciding=deciding, **attributes
        )


def random_node(op_type, seed):
    """A node of `op_type`. Successive seeds go through its versions."""
    return RECIPES[op_type](Draw(op_type, seed))


def recipe(op_types):
    return lambda function: RECIPES.update(dict.fromkeys(op_types.split(), function))


@recipe("""Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Floor HardSwish
    Identity IsNaN Log Mish Neg Not Reciprocal Relu Round Sigmoid Sign Sin Sinh Size Softplus
    Softsign Sqrt Tanh Celu Elu HardSigmoid LeakyRelu Selu Shrink ThresholdedRelu Gelu Swish""")
def _(d):
    numbers = {name: d.maybe(d.one(0.5, 2.0)) for name in ("alpha", "beta", "gamma", "lambd")}
    return d.node(d.tensor(), approximate=d.maybe("tanh"), bias=d.maybe(1.0), **numbers)


@recipe("""Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual
    Mul Or Sub Xor PRelu""")
def _(d):
    x = d.tensor()
    return d.node(x, d.tensor(d.broadcasting(x.shape)))


@recipe("Div Mod")
def _(d):
    x = d.tensor()
    y = d.tensor(d.broadcasting(x.shape))
    y[y == 0] = 3
    return d.node(x, y, fmod=1 if "float" in d.dtype else d.one(0, 1))


@recipe("BitShift")
def _(d):
    x = d.tensor(high=100)
    return d.node(x, d.tensor(x.shape, low=0, high=7), direction=d.one("LEFT", "RIGHT"))


@recipe("Pow")
def _(d):
    x = d.positive()
    dtype = d.dtype_of(1) if d.opset >= 12 else d.dtype
    return d.node(x, np.round(d.tensor(d.broadcasting(x.shape), dtype, -2, 4)))


@recipe("Max Mean Min Sum")
def _(d):
    x = d.tensor()
    shapes = [d.broadcasting(x.shape) if d.opset > 7 else x.shape for _ in range(d.int(0, 2))]
    return d.node(x, *map(d.tensor, shapes))


@recipe("Where")
def _(d):
    x = d.tensor(dtype=d.dtype_of(1))
    other = d.tensor(d.broadcasting(x.shape), x.dtype.name)
    return d.node(d.tensor(d.broadcasting(x.shape)), x, other)


@recipe("Clip")
def _(d):
    x = d.tensor()
    if "float" in d.dtype:
        x.flat[:2] = np.inf, -np.inf
    return d.node(x, min=d.maybe(d.tensor(())), max=d.maybe(d.tensor(())))


@recipe("Cast")
def _(d):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(d.one(*DTYPES.values())))
    return d.node(d.tensor(low=0 if "float" in d.dtype else -100, high=100), to=to)


@recipe("Softmax LogSoftmax Hardmax")
def _(d):
    x = d.tensor(d.shape(2))
    return d.node(x, axis=d.maybe(d.axis(x.ndim)))


@recipe("""ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare ReduceLogSum""")
def _(d):
    x = d.tensor(d.shape(empty=d.op_type != "ReduceMean"), low=-1.5, high=2)
    x = np.asarray(abs(x) + 1) if d.op_type == "ReduceLogSum" else x
    options = {name: d.one(None, 0, 1) for name in ("keepdims", "noop_with_empty_axes")}
    return d.node(x, axes=d.maybe(d.axes(x.ndim, 0)), **options)


@recipe("ArgMax ArgMin")
def _(d):
    x = d.tensor(d.shape(1, empty=False))
    options = {name: d.one(None, 0, 1) for name in ("keepdims", "select_last_index")}
    return d.node(x, axis=d.maybe(d.axis(x.ndim)), **options)


@recipe("CumSum CumProd")
def _(d):
    x = d.tensor(d.shape(1), low=-2, high=2)
    axis = np.array(d.axis(x.ndim), d.one("int32", "int64"))
    return d.node(x, axis=axis, exclusive=d.maybe(1), reverse=d.maybe(1))


@recipe("TopK")
def _(d):
    x = d.tensor(d.shape(1))
    axis = d.axis(x.ndim)
    k = d.int(min(1, x.shape[axis]), x.shape[axis])
    return d.node(x, k=k, K=[k], axis=axis, largest=d.maybe(0), outputs=2)


@recipe("Shape")
def _(d):
    return d.node(d.tensor(), start=d.maybe(d.int(-6, 6)), end=d.maybe(d.int(-6, 6)))


@recipe("Reshape")
def _(d):
    x = d.tensor()
    shape = d.rng.permutation([*x.shape, *[1] * d.int(0, 2)]).astype(int).tolist()
    if x.size and shape:
        shape = [
            0 if (n,) == x.shape[i : i + 1] and d.one(0, 1) else n for i, n in enumerate(shape)
        ]
        shape[-1] = d.one(shape[-1], -1)
    elif not d.has("allowzero"):
        shape = [*x.shape, 1]
    return d.node(x, shape=shape, allowzero=None if x.size else 1)


@recipe("Flatten")
def _(d):
    x = d.tensor(d.shape(1))
    return d.node(x, axis=d.one(None, x.ndim, d.axis(x.ndim)))


@recipe("Squeeze")
def _(d):
    shape = d.shape(1)
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return d.node(d.tensor(shape), axes=d.maybe(axes))


@recipe("Unsqueeze")
def _(d):
    rank = d.int(1, 5)
    axes = d.axes(rank)
    return d.node(d.tensor(d.ints(rank - len(axes), 0, 4)), axes=axes)


@recipe("Transpose")
def _(d):
    x = d.tensor()
    return d.node(x, perm=d.maybe(d.rng.permutation(x.ndim).tolist()))


@recipe("Concat")
def _(d):
    shape = d.shape(1)
    axis, parts = d.axis(len(shape)), []
    for size in d.ints(d.int(1, 3), 0, 3):
        shape[axis] = size
        parts.append(d.tensor(shape))
    return d.node(*parts, axis=axis)


@recipe("Split")
def _(d):
    shape, sizes = d.shape(1), d.ints(d.int(1, 3), 0, 3)
    axis, count = d.axis(len(shape)), len(sizes)
    if d.one(0, 1):
        shape[axis] = sum(sizes)
        return d.node(d.tensor(shape), axis=axis, split=sizes, outputs=count)
    shape[axis] = 3 * count - d.has("num_outputs") * d.one(0, 1)
    return d.node(d.tensor(shape), axis=axis, num_outputs=count, outputs=count)


@recipe("Expand")
def _(d):
    shape = d.shape()
    return d.node(d.tensor(d.broadcasting(shape)), shape=d.broadcasting(shape))


@recipe("Tile")
def _(d):
    x = d.tensor()
    return d.node(x, repeats=d.ints(x.ndim, d.one(0, 1), 2))


@recipe("Slice")
def _(d):
    x = d.tensor(d.shape(1))
    axes, dtype = d.axes(x.ndim), d.one("int32", "int64")
    far = np.iinfo(dtype).max

    def each(*choices):
        return np.array([d.one(*choices) for _ in axes], dtype)

    starts, ends = each(*range(-8, 8), far, -far), each(*range(-8, 8), 99, -far, -far - 1)
    steps = d.maybe(each(1, 2, -1, -1, -3))
    return d.node(x, starts=starts, ends=ends, axes=d.maybe(np.array(axes, dtype)), steps=steps)


@recipe("Pad")
def _(d):
    mode = d.one(None, "edge", "reflect", "wrap" if d.opset >= 19 else "constant")
    x = d.tensor(d.ints(d.int(1, 3), 5, 6))
    axes = d.maybe(d.axes(x.ndim)) if d.has("axes") else None
    pads = d.ints(2 * len(axes or x.shape), d.one(0, -1), 2)
    fill = d.maybe(d.tensor(()))
    return d.node(x, pads=pads, axes=axes, mode=mode, constant_value=fill, value=fill)


@recipe("DepthToSpace SpaceToDepth")
def _(d):
    size = d.int(1, 3)
    x = d.tensor([d.int(0, 2), size**2 * d.int(1, 2), size * 2, size * d.int(1, 3)])
    return d.node(x, blocksize=size, mode=d.maybe("CRD"))


@recipe("Gather")
def _(d):
    x = d.tensor(d.shape(1, empty=False))
    axis = d.axis(x.ndim)
    return d.node(x, d.indices(d.shape()[:2], x.shape[axis], d.dtype_of(1)), axis=axis)


@recipe("GatherElements Scatter ScatterElements")
def _(d):
    x = d.tensor(d.shape(1, empty=False), low=-2, high=2)
    axis = d.axis(x.ndim)
    indices = d.indices([d.int(1, n) for n in x.shape], x.shape[axis], d.dtype_of(1))
    updates = [d.tensor(indices.shape, low=-2, high=2)] if d.has("updates") else []
    return d.node(x, indices, *updates, axis=axis, reduction=_reduction(d))


def _reduction(d):
    return d.one(None, "add", "mul", *["min", "max"] * (d.opset >= 18))


@recipe("GatherND ScatterND")
def _(d):
    x = d.tensor(d.shape(1, empty=False), low=-2, high=2)
    batch = d.int(0, x.ndim - 1) * d.has("batch_dims")
    last, rows = d.int(batch + 1, x.ndim), [*x.shape[:batch], *d.shape()[:2]]
    indices = np.stack([d.indices(rows, size) for size in x.shape[batch:last]], -1)
    updates = [d.tensor([*rows, *x.shape[last:]], low=-2, high=2)] if d.has("updates") else []
    return d.node(x, indices, *updates, batch_dims=batch, reduction=_reduction(d))


@recipe("OneHot")
def _(d):
    indices = d.tensor(dtype="int64", low=-7 if d.opset >= 11 else 0, high=7)
    axis = d.maybe(d.int(-1, indices.ndim))
    values = d.tensor([2], d.one("float32", "int64"))
    return d.node(indices, None, values, depth=d.one(3, [5]), axis=axis)


@recipe("NonZero")
def _(d):
    return d.node(d.tensor(d.shape(1), low=-1.5, high=1.5))


@recipe("Compress")
def _(d):
    x = d.tensor(d.shape(1))
    axis = d.maybe(d.axis(x.ndim))
    length = x.size if axis is None else x.shape[axis]
    return d.node(x, d.tensor([d.int(0, length)], "bool"), axis=axis)


@recipe("Unique")
def _(d):
    x = np.round(d.tensor(d.shape(1, empty=False), low=0, high=2)).astype(d.dtype)
    return d.node(x, axis=d.maybe(d.axis(x.ndim)), sorted=d.maybe(0), outputs=d.int(1, 4))


@recipe("Trilu")
def _(d):
    return d.node(d.tensor(d.shape(2)), k=d.maybe(d.int(-5, 5)), upper=d.maybe(0))


@recipe("EyeLike")
def _(d):
    return d.node(d.tensor(d.ints(2, 0, 4)), k=d.maybe(d.int(-5, 5)), dtype=d.one(None, 1, 7))


@recipe("ReverseSequence")
def _(d):
    x, time = d.tensor(d.shape(2, empty=False)), d.one(0, 1)
    lengths = np.array(d.ints(x.shape[1 - time], 1, x.shape[time]))
    return d.node(x, lengths, time_axis=time, batch_axis=1 - time)


@recipe("Range")
def _(d):
    delta = np.array(d.one(1, 2.5, -1.5, -3)).astype(d.dtype)
    return d.node(start=d.tensor(()), limit=d.tensor(()), delta=delta)


@recipe("ConstantOfShape")
def _(d):
    value = numpy_helper.from_array(d.tensor([1], d.one(*DTYPES.values())))
    return d.node(input=d.shape(), value=d.maybe(value))


@recipe("Dropout")
def _(d):
    return d.node(
        d.tensor(), ratio=d.maybe(np.array(0.25, "f")), outputs=d.int(1, 1 + (d.opset > 11))
    )


def _factors(d, least, dtypes=(None, None), **bounds):
    batch, (rows, inner, columns) = d.shape()[:2], d.ints(3, least, 4)
    left = d.one([inner], [*d.broadcasting(batch), rows, inner], [*batch, rows, inner])
    right = d.one([inner], [inner, columns], [*d.broadcasting(batch), inner, columns])
    return d.tensor(left, dtypes[0], **bounds), d.tensor(right, dtypes[1], **bounds)


@recipe("MatMul")
def _(d):
    return d.node(*_factors(d, d.one(0, 1, 1)))


@recipe("Gemm")
def _(d):
    (rows, inner, columns), (flip_a, flip_b) = d.ints(3, d.one(0, 1, 1), 4), d.ints(2, 0, 1)
    a, b = d.tensor([rows, inner][:: 1 - 2 * flip_a]), d.tensor([inner, columns][:: 1 - 2 * flip_b])
    c = d.tensor(d.broadcasting([rows, columns]))
    factors = {"alpha": d.maybe(2.0), "beta": d.one(None, 0.0, 3.0)}
    return d.node(a, b, d.maybe(c) if d.opset >= 11 else c, transA=flip_a, transB=flip_b, **factors)


@recipe("Einsum")
def _(d):
    equation = d.one("ij,jk", "ba", "ii->i", "...ij,...kj->...ik", "i,j,k->ki", "iJ, Ja", "i...->")
    sizes = {label: [d.int(1, 4)] for label in "abijkJ"} | {".": d.shape(empty=False)[:2], " ": []}
    terms = equation.replace("...", ".").split("->")[0].split(",")
    shapes = ([size for label in term for size in sizes[label]] for term in terms)
    return d.node(*map(d.tensor, shapes), equation=equation)


@recipe("Det")
def _(d):
    return d.node(d.tensor([*d.shape(empty=False)[:2], *[d.int(1, 3)] * 2], low=-1, high=1))


def _windows(d):
    """The spatial sizes of an input, and the attributes of the windows over it."""
    rank = d.one(1, 2, 2, 3)
    kernel, auto_pad = d.ints(rank, 1, 3), d.one(None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    return d.ints(rank, 5, 8), {
        "kernel_shape": kernel,
        "auto_pad": auto_pad,
        "pads": None if auto_pad else d.maybe([d.int(0, size - 1) for size in kernel * 2]),
        "strides": d.maybe([d.int(1, size + 1 if auto_pad else 3) for size in kernel]),
        "dilations": None if auto_pad else d.maybe(d.ints(rank, 1, 2)),
    }


@recipe("AveragePool LpPool MaxPool")
def _(d):
    sizes, windows = _windows(d)
    options = {name: d.maybe(1) for name in ("ceil_mode", "count_include_pad", "storage_order")}
    if windows["dilations"] and options["ceil_mode"]:
        options["count_include_pad"] = None
    x, outputs = d.tensor([d.int(1, 2), 2, *sizes]), d.int(1, len(d.schema.outputs))
    return d.node(x, p=d.one(None, 1, 3), outputs=outputs, **windows, **options)


@recipe("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def _(d):
    return d.node(d.tensor(d.shape(3, empty=False)), p=d.one(None, 1, 3))


@recipe("Conv")
def _(d):
    (sizes, windows), (group, inputs, outputs) = _windows(d), d.ints(3, 1, 3)
    x = d.tensor([d.one(0, 1, 1, 2), group * inputs, *sizes], low=-1, high=1)
    weight = d.tensor([group * outputs, inputs, *windows["kernel_shape"]], low=-1, high=1)
    return d.node(x, weight, d.maybe(d.tensor([group * outputs])), group=group, **windows)


@recipe("ConvTranspose")
def _(d):
    (sizes, windows), (group, inputs, outputs) = _windows(d), d.ints(3, 1, 2)
    x = d.tensor([1, group * inputs, *sizes], low=-1, high=1)
    weight = d.tensor([group * inputs, outputs, *windows["kernel_shape"]], low=-1, high=1)
    strides = windows["strides"] or [1] * len(sizes)
    windows["output_padding"] = d.maybe([d.int(0, stride - 1) for stride in strides])
    if not (windows["pads"] or d.int(0, 2)):
        windows["output_shape"] = [(n - 1) * s + 1 for n, s in zip(sizes, strides, strict=True)]
    return d.node(x, weight, d.maybe(d.tensor([group * outputs])), group=group, **windows)


@recipe("BatchNormalization InstanceNormalization")
def _(d):
    x = d.tensor(d.shape(2 if d.has("momentum") else 3, empty=False))
    vectors = [d.positive(x.shape[1:2]) for _ in d.formals[1:]]
    training = d.maybe(1) if d.has("training_mode") else None
    options = {"epsilon": d.maybe(0.5), "momentum": d.maybe(0.25), "training_mode": training}
    return d.node(x, *vectors, outputs=3 if training else 1, **options)


@recipe("LayerNormalization RMSNormalization")
def _(d):
    x = d.tensor(d.shape(1, empty=False))
    axis = d.axis(x.ndim)
    shape = d.one(x.shape[axis:], d.broadcasting(x.shape[axis:]))
    bias = [d.maybe(d.tensor(shape))] if d.has("B") else []
    outputs = d.int(1, len(d.schema.outputs))
    return d.node(x, d.tensor(shape), *bias, axis=axis, epsilon=0.25, outputs=outputs)


@recipe("GroupNormalization")
def _(d):
    x = d.tensor([2, 6, *d.shape(1, empty=False)[:2]])
    return d.node(x, d.tensor([6]), d.tensor([6]), num_groups=d.one(1, 2, 6), epsilon=0.25)


@recipe("LpNormalization")
def _(d):
    x = d.tensor(d.shape(1, empty=False))
    return d.node(x, axis=d.maybe(d.axis(x.ndim)), p=d.maybe(1))


@recipe("MeanVarianceNormalization")
def _(d):
    return d.node(d.tensor([3, 2, 4, 5]), axes=d.one(None, [2, 3], [0, 1, 2, 3]))


@recipe("LRN")
def _(d):
    x = d.tensor([4, 4, 2, 3])
    return d.node(x, size=d.int(1, 5), alpha=0.5, beta=d.maybe(0.5), bias=d.maybe(2.0))


@recipe("Resize Upsample")
def _(d):
    d.dtype = d.one("float32", "float32", d.dtype)
    x = d.tensor([1, 2, d.int(1, 7), d.int(2, 7)])
    is_new = d.has("sizes")
    mode = d.one(None, *["linear", "cubic"][: (1 + is_new) * (d.dtype == "float32")])
    scales = [d.one(1, 2, 3, 1.5, *[0.5, 0.75] * (d.op_type == "Resize")) for _ in "hw"]
    scales = np.array([1, 1, max(scales[0], 1 / x.shape[2] + 0.01), scales[1]], "float32")
    sizes = d.maybe([1, 2, *d.ints(2, 1, 12)]) if is_new else None
    transforms = ["align_corners", "asymmetric", "pytorch_half_pixel", "tf_crop_and_resize"]
    transform = d.one(None, *transforms, *["half_pixel_symmetric"] * (d.opset >= 19))
    crops = is_new and transform == "tf_crop_and_resize"
    if crops:
        # ONNX Runtime does not crop an axis that keeps its size.
        sizes = [1, 2, *d.ints(2, 8, 12)]
    nothing = np.zeros(0, "float32") if d.opset == 11 else None
    return d.node(
        x,
        roi=np.array([0, 0, 0.1, -0.2, 1, 1, 0.8, 0.9], "float32") if crops else nothing,
        scales=nothing if sizes else scales,
        sizes=sizes,
        mode=mode,
        coordinate_transformation_mode=transform,
        nearest_mode=d.one(None, "floor", "ceil", "round_prefer_ceil"),
        cubic_coeff_a=d.maybe(-0.5),
        exclude_outside=d.maybe(1) if mode == "cubic" else None,
        extrapolation_value=d.maybe(3.0),
        antialias=d.maybe(1) if mode else None,
    )


@recipe("GridSample")
def _(d):
    prefix = "bi" * (d.opset < 20)
    x, grid = d.tensor([2, 2, *d.ints(2, 2, 5)]), d.tensor([2, 3, 2, 2], "float32", -1.7, 1.7)
    mode = d.one(None, "nearest", f"{prefix}cubic")
    padding = d.one(None, "border", "reflection")
    return d.node(x, grid, mode=mode, padding_mode=padding, align_corners=d.maybe(1))


@recipe("RoiAlign")
def _(d):
    corners = np.sort(d.tensor([3, 2, 2], low=-1, high=9), 1).reshape(3, 4)
    return d.node(
        d.tensor([2, 2, 6, 7]),
        corners,
        np.array(d.ints(3, 0, 1)),
        coordinate_transformation_mode=d.maybe("output_half_pixel"),
        mode=d.maybe("max"),
        output_height=d.maybe(2),
        output_width=d.maybe(3),
        sampling_ratio=d.maybe(2),
        spatial_scale=d.maybe(0.5),
    )


@recipe("NonMaxSuppression")
def _(d):
    count = d.int(0, 9)
    return d.node(
        d.tensor([2, count, 4], low=0),
        d.tensor([2, 2, count]),
        max_output_boxes_per_class=d.one(None, [2], [2**63 - 1]),
        iou_threshold=d.maybe(np.array([0.3], "float32")),
        score_threshold=d.maybe(np.array([0.5], "float32")),
        center_point_box=d.maybe(1),
    )


@recipe("RNN GRU LSTM")
def _(d):
    steps, batch, inputs, hidden = d.ints(4, 1, 3)
    direction = d.one(None, "reverse", "bidirectional")
    ways, rows = 1 + (direction == "bidirectional"), hidden * {"RNN": 1, "GRU": 3}.get(d.op_type, 4)

    def small(*shape):
        return d.tensor(shape, low=-1, high=1)

    return d.node(
        small(steps, batch, inputs),
        small(ways, rows, inputs),
        small(ways, rows, hidden),
        d.maybe(small(ways, 2 * rows)),
        d.maybe(np.array(d.ints(batch, 0, steps), "int32")),
        d.maybe(small(ways, batch, hidden)),
        initial_c=d.maybe(small(ways, batch, hidden)),
        P=d.maybe(small(ways, 3 * hidden)),
        outputs=d.int(1, len(d.schema.outputs)),
        direction=direction,
        hidden_size=hidden,
        clip=d.maybe(0.5),
        linear_before_reset=d.maybe(1),
        input_forget=d.maybe(1),
    )


def _scale(d, shape=()):
    return np.asarray(2.0 ** d.rng.integers(-4, 2, shape), "float32")


@recipe("QuantizeLinear DequantizeLinear")
def _(d):
    is_quantizing = d.op_type == "QuantizeLinear"
    dtype = d.one("int8", "uint8", *["int16", "uint16"] * (d.opset >= 21))
    x = d.tensor(d.shape(1), "float32" if is_quantizing else dtype, -100, 100)
    axis, block = d.axis(x.ndim), d.maybe(2) if d.has("block_size") and x.size else None
    shape = d.one([], [x.shape[axis]]) if d.has("axis") else []
    if block:
        shape = list(x.shape)
        shape[axis] = math.ceil(shape[axis] / block)
    zero = d.maybe(d.tensor(shape, dtype))
    return d.node(x, _scale(d, shape), zero, axis=axis, block_size=block)


@recipe("DynamicQuantizeLinear")
def _(d):
    return d.node(d.tensor(d.shape(empty=False), low=d.one(-6, 1)), outputs=3)


def _quantized(d, x, weight, columns, *bias, **attrs):
    zeros = d.tensor((), x.dtype.name), d.tensor(columns, weight.dtype.name)
    if d.op_type.endswith("Integer"):
        return d.node(x, weight, *map(d.maybe, zeros), **attrs)
    result = np.array(4, "float32"), d.tensor((), x.dtype.name)
    inputs = x, _scale(d), zeros[0], weight, _scale(d, columns), zeros[1], *result
    return d.node(*inputs, *bias, **attrs)


@recipe("MatMulInteger QLinearMatMul")
def _(d):
    a, b = _factors(d, 1, (d.dtype, d.one(d.dtype, "int8")), low=-20, high=20)
    return _quantized(d, a, b, d.one((), b.shape[-1:]) if b.ndim == 2 else ())


@recipe("ConvInteger QLinearConv")
def _(d):
    sizes, windows = _windows(d)
    x, weight = d.tensor([1, 4, *sizes]), d.tensor([4, 2, *windows["kernel_shape"]])
    bias = [d.maybe(d.tensor([4], "int32"))] if d.has("B") else []
    return _quantized(d, x, weight, (), *bias, group=2, **windows)


@recipe("DFT")
def _(d):
    x = d.tensor([2, *d.ints(d.int(1, 2), 2, 6), d.int(1, 2)])
    inverse, axis = d.maybe(1), d.one(None, 1, -2)
    onesided = d.maybe(1) if x.shape[-1] == 1 and not inverse else None
    return d.node(x, dft_length=d.one(None, 4, 7), axis=axis, inverse=inverse, onesided=onesided)


@recipe("STFT")
def _(d):
    size = d.int(2, 6)
    options = {"window": d.maybe(d.tensor([size])), "onesided": d.maybe(0)}
    return d.node(d.tensor([2, 13, 1]), frame_step=d.int(1, 4), frame_length=size, **options)


@recipe("BlackmanWindow HammingWindow HannWindow")
def _(d):
    size = np.array(d.int(2, 9), d.dtype)
    return d.node(size=size, periodic=d.maybe(0), output_datatype=d.maybe(11))


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def _(d):
    x = d.tensor(d.shape(2, empty=False))
    labels = d.rng.integers(0, x.shape[1], (len(x), *x.shape[2:])).astype(d.dtype_of(1))
    options = {"reduction": d.one(None, "sum", "none"), "ignore_index": d.maybe(1)}
    return d.node(x, labels, d.maybe(d.positive(x.shape[1:2])), **options)


@recipe("CenterCropPad")
def _(d):
    x = d.tensor(d.shape(1, empty=False))
    axes = d.maybe(d.axes(x.ndim))
    return d.node(x, shape=d.ints(len(axes or x.shape), 1, 8), axes=axes)


@recipe("IsInf")
def _(d):
    x = np.array([np.inf, -np.inf, np.nan, 1], d.dtype)
    return d.node(x, detect_negative=d.maybe(0), detect_positive=d.maybe(0))


def _patches(d):
    """The spatial sizes of an image, a block, the count of its places, and their attributes."""
    sizes, block, pads = d.ints(2, 5, 7), d.ints(2, 1, 3), d.ints(4, 0, 2)
    strides, dilations = d.ints(2, 1, 2), d.ints(2, 1, 2)
    spare = np.add(sizes, pads[:2]) + pads[2:] - np.subtract(block, 1) * dilations - 1
    counts = (spare // strides + 1).tolist()
    return sizes, block, counts, {"pads": pads, "strides": strides, "dilations": dilations}


@recipe("Col2Im")
def _(d):
    sizes, block, counts, layout = _patches(d)
    columns = d.tensor([2, 2 * math.prod(block), math.prod(counts)], "float32")
    return d.node(columns, image_shape=sizes, block_shape=block, **layout)


@recipe("DeformConv")
def _(d):
    (sizes, block, counts, layout), (group, offset_group) = _patches(d), d.ints(2, 1, 2)
    taps = offset_group * math.prod(block)
    return d.node(
        d.tensor([2, 4, *sizes], low=-1, high=1),
        d.tensor([2, 4 // group, *block], low=-1, high=1),
        d.tensor([2, 2 * taps, *counts], low=-2, high=2),
        d.maybe(d.tensor([2])),
        d.maybe(d.tensor([2, taps, *counts], low=0, high=1)),
        group=group,
        offset_group=offset_group,
        **layout,
    )


@recipe("AffineGrid")
def _(d):
    rank = d.int(2, 3)
    size = [2, 1, *d.ints(rank, 2, 4)]
    return d.node(d.tensor([2, rank, rank + 1]), size=size, align_corners=d.maybe(1))


@recipe("RotaryEmbedding")
def _(d):
    turned = d.maybe(2)
    tables = [d.tensor([5, (turned or 4) // 2], low=-1, high=1) for _ in ("cos", "sin")]
    x, places = d.tensor(d.one([2, 2, 3, 4], [2, 3, 8])), d.rng.integers(0, 5, (2, 3))
    options = {"interleaved": d.maybe(1), "rotary_embedding_dim": turned}
    return d.node(x, *tables, places, num_heads=2, **options)


@recipe("Attention")
def _(d):
    queries, keys = d.ints(2, 1, 4)
    heads, mask = d.one(1, 2), d.one(None, d.tensor([queries, keys], low=-1, high=1))
    shapes = [2, 2, queries, 3], [2, heads, keys, 3], [2, heads, keys, 2]
    options = {"is_causal": d.maybe(1), "scale": d.maybe(0.25), "softcap": d.maybe(2.0)}
    return d.node(*(d.tensor(shape, low=-1, high=1) for shape in shapes), mask, **options)
