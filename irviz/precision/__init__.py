"""Mends a model that a narrow type or quantisation spoilt, by keeping a few nodes precise."""

from irviz.precision.repairing import repair
from irviz.precision.result import Repair, RepairStep, RepairWarning

__all__ = ["Repair", "RepairStep", "RepairWarning", "repair"]
