"""Ops on text."""

from irviz.formats.onnx.ops.declaration import kernel

kernel("StringConcat", "strings:concat", eager=True)
kernel("StringSplit", "strings:split", eager=True)
kernel("StringNormalizer", "strings:normalize", eager=True, limits="a locale")
kernel("RegexFullMatch", "strings:full_match", eager=True, limits="syntax that only RE2 has")
kernel("TfIdfVectorizer", "strings:count_ngrams", eager=True)
