"""Analyses: types, extraction, diffs, cost and the causes of dynamic shapes."""
