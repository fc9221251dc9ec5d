"""Times rivals in turn, so that a drift in the machine's speed touches them all alike."""

import statistics
import time

ROUNDS = 7


def compare(title, rivals, target):
    """Prints each rival's median, and its ratio to the first. Returns whether tfgate met the target."""
    seconds = {name: [] for name in rivals}
    for _ in range(ROUNDS):
        for name, run in rivals.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    base = next(iter(medians.values()))
    print(f"\n{title} (median of {ROUNDS}; target for tfgate: {target} times)")
    for name, times in seconds.items():
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(f"  {name:<22}{medians[name]:6.2f} s  ({spread})  {medians[name] / base:5.2f} times")
    return medians["tfgate"] / base <= target
