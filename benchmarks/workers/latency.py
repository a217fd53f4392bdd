"""The one timing loop for sentences that come one at a time."""

import time
from collections.abc import Callable


def seconds_each(translate: Callable[[str], object], lines: list[str]) -> float:
    translate("This sentence warms the model up.")
    start = time.perf_counter()
    for line in lines:
        translate(line)
    return (time.perf_counter() - start) / len(lines)
