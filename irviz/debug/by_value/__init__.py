"""Compares a capture with a model that shares no name or structure with it, by values alone."""
