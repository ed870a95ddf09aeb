"""What differs between two versions of a program."""

from irviz.analysis.diffing.changes import Diff, diff

__all__ = ["Diff", "diff"]
