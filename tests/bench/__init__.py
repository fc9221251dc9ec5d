"""Benchmarks. Each prints its figures beside its target."""
