"""The family of an op, told from its name, so that ops irviz does not know get one too."""

import re
from functools import cache

#: The first pattern that is found in an op's plain name decides.
_FAMILIES = {
    "linear": "conv(?!ert)|matmul|gemm|^dense|einsum|lstm|^gru|^rnn|attention",
    "normalization": "norm$|normaliz|^lrn",
    "activation": "elu$|softmax|hardmax|sigmoid|tanh$|softplus|softsign|swish|mish|^clip|^erf",
    "reduction": "pool|^reduce|^arg(max|min)|^(sum|mean|max|min|prod|all|any|variance|std)$"
    "|cum(sum|prod)|topk|sort|logsumexp|collapsesum",
    "quantization": "quantiz|^(bit)?cast|reinterpret",
    "indexing": "gather|scatter|slice|^take|index|nonzero|argwhere|compress|onehot|unique|embed"
    "|stridedset|^trilu",
    "layout": "reshape|transpose|concat|squeeze|flatten|^expand|split|^stack|^tile|repeat|pad$"
    "|broadcast|reverse|resize|upsampl|tospace|spaceto|identity|^copy|dropout",
    "control": "^(if|loop|scan|sequencemap)$",
    "elementwise": "^(add|sub(tract)?|mul(tiply)?|(floor|trunc)?(div(ide)?|mod)|pow(er)?|r?sqrt|exp"
    "|log(2|10)?|abs|neg(ative)?|a?(sin|cos|tan)h?|floor|ceil|round|trunc|sign|reciprocal|where"
    "|m(ax|in)imum|(not)?equal|(less|greater)((or)?equal)?|(logical|bitwise)?(and|x?or|not)"
    "|is(nan|inf|finite)|biasadd|(left|right|bit)shift)$",
}
# In ONNX these combine several tensors element by element. Relay's namesakes reduce one.
_VARIADIC = ("onnx.Max", "onnx.Mean", "onnx.Min", "onnx.Sum")


def plain_name(op_name: str) -> str:
    """The name without namespace, case or underscores: `nn.max_pool2d` gives `maxpool2d`."""
    return op_name.rpartition(".")[2].replace("_", "").lower()


@cache
def family(op_name: str) -> str:
    """Such as "linear", "activation" or "layout", and "other" where the name says nothing."""
    if op_name in _VARIADIC:
        return "elementwise"
    name = plain_name(op_name)
    return next((key for key, pattern in _FAMILIES.items() if re.search(pattern, name)), "other")
