"""TVM's targets. Nothing is compiled for one, so it only has to be the CPU's."""

from typing import Self

from irviz.nd import device

__all__ = ["Target"]


class Target(str):
    """The name of a target, such as "llvm". Entering it with `with` changes nothing."""

    def __new__(cls, target: str, host: str | None = None) -> Self:
        device(target)
        return super().__new__(cls, target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass
