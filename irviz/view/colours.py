"""The look of still pictures."""

import numpy as np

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
    "agrees": "#4fa374",
    "highlight": "#f5b800",
    "error": "#e5303a",
}


def tint(colour: str, share: float = 0.1) -> str:
    """A share of `colour` on white."""
    channels = bytes.fromhex(colour.removeprefix("#"))
    return "#" + bytes(round(255 - (255 - channel) * share) for channel in channels).hex()


def heat(position: float) -> str:
    """The colour of a number, from the least at 0 to the greatest at 1."""
    stops = np.array([[250, 222, 130], [247, 160, 66], [228, 84, 56], [204, 32, 110]])
    places = np.linspace(0, 1, len(stops))
    return "#" + bytes(round(np.interp(position, places, channel)) for channel in stops.T).hex()
