"""A mutation fuzzer for the file readers. `python -m fuzz --help` says how to run it."""
