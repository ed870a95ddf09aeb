"""The look of still pictures."""

FONT = "Helvetica,Arial,sans-serif"
INK, FAINT, WIRE = "#1f2329", "#667080", "#8b929c"
#: The explorer's colours, by op family and by state.
COLOURS = {
    "linear": "#4c74e8",
    "activation": "#e5604d",
    "normalization": "#23a673",
    "reduction": "#14a3b8",
    "elementwise": "#d39b1c",
    "layout": "#9a72dc",
    "indexing": "#d667ab",
    "quantization": "#86a326",
    "control": "#b9794a",
    "other": "#848f9f",
    "input": "#66758c",
    "added": "#1b8a47",
    "removed": "#d6383d",
    "changed": "#c07f00",
    "retyped": "#7062dd",
    "same": "#a9afb8",
    "error": "#e5303a",
}


def tint(colour: str) -> str:
    """A tenth of `colour` on white."""
    channels = bytes.fromhex(colour.removeprefix("#"))
    return "#" + bytes(round(255 - (255 - channel) / 10) for channel in channels).hex()
