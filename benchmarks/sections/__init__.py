"""The sections of the quality benchmark. Each has `measure(bench) -> list[Row]`.

A section also runs on the released code, where `bench.released` is true. It imports what the release lacks
inside a function, and returns no rows if the release has nothing to measure.
"""
