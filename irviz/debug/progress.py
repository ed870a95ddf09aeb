"""How far a comparison has got: told to the caller, or else shown as a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]

_QUIET_SECONDS = 2


@contextmanager
def progress_or_bar(progress: Progress | None) -> Iterator[Progress]:
    """`progress`, or in its place a bar that appears in a notebook or terminal if work is slow."""
    if progress is not None:
        yield progress
        return
    from tqdm.auto import tqdm

    layout = "{l_bar}{bar}| {elapsed}"
    # `disable=None` keeps the bar out of logs and pipes.
    with tqdm(
        desc="Comparing",
        total=1,
        bar_format=layout,
        delay=_QUIET_SECONDS,
        leave=False,
        disable=None,
    ) as bar:
        yield lambda done, total: bar.update(done / total - bar.n)
