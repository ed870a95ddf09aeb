"""Importing this says that it is out of scope, where Python would say only that it is missing."""

from irviz.ir.out_of_scope import missing_name

raise missing_name("irviz.relay", "qnn")
