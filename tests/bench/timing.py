"""Times rivals in turn, so that a drift in the machine's speed touches them all alike."""

import statistics
import time

ROUNDS = 7


def compare(title, rivals, target, rounds=ROUNDS):
    """Prints each rival's median, and the median of its ratios to the first in each round.

    Returns each one's ratio.
    """
    seconds = {name: [] for name in rivals}
    for number in range(rounds):
        for name in reversed(rivals) if number % 2 else rivals:
            start = time.perf_counter()
            rivals[name]()
            seconds[name].append(time.perf_counter() - start)
    base, ratios = next(iter(seconds.values())), {}
    print(f"\n{title} (median of {rounds}; target for tfgate: {target} times)")
    for name, times in seconds.items():
        low, ratios[name], high = statistics.quantiles(mine / theirs for mine, theirs in zip(times, base))
        print(f"  {name:<24}{statistics.median(times):6.2f} s  {ratios[name]:5.2f} times ({low:.2f} to {high:.2f})")
    return ratios
