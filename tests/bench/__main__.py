"""Runs the benchmarks that are named, or all of them."""

import importlib
import sys
import tempfile

from support.sandbox import Sandbox

missed = []
for name in sys.argv[1:] or ["real", "converged", "scale", "stacks", "folders", "reading", "skipping"]:
    with tempfile.TemporaryDirectory() as folder:
        if not importlib.import_module(f"bench.{name}").run(Sandbox(folder)):
            missed.append(name)
sys.exit(f"\nMissed the target: {', '.join(missed)}" if missed else 0)
