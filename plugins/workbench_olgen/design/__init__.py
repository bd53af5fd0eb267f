"""Levels from a trained policy: the stream, the benchmark and the levels logger."""
