"""Times rivals in turn, so that a drift in the machine's speed touches them all alike."""

import statistics
import time

ROUNDS = 7


def compare(title, rivals, target, rounds=ROUNDS, once=()):
    """Prints each rival's median, and the median of its ratios to the first in each round.

    Those in `once` take only the first round. Returns each one's ratio.
    """
    seconds = {name: [] for name in rivals}
    for number in range(rounds):
        for name in reversed(rivals) if number % 2 else rivals:
            if number == 0 or name not in once:
                start = time.perf_counter()
                rivals[name]()
                seconds[name].append(time.perf_counter() - start)
    base, ratios = next(iter(seconds.values())), {}
    print(f"\n{title} (median of {rounds}; target for tfgate: {target} times)")
    for name, times in seconds.items():
        each = [mine / theirs for mine, theirs in zip(times, base)]
        ratios[name] = statistics.median(each)
        spread = "once" if name in once else f"{min(each):.2f} to {max(each):.2f}"
        print(f"  {name:<24}{statistics.median(times):6.2f} s  {ratios[name]:5.2f} times ({spread})", flush=True)
    return ratios
