"""The ladder of cutoffs that `Auto` climbs where it knows nothing, and that keeps its bound."""

import heapq
import math
from collections.abc import Iterator


def ladder() -> Iterator[int]:
    """Powers of two, with the n-th use of 2ᵏ placed in the order of 2ᵏ·n·(1 + ln n)².

    >>> from itertools import islice
    >>> list(islice(ladder(), 12))
    [1, 2, 4, 1, 8, 2, 1, 16, 1, 4, 2, 32]
    """
    due = [(1.0, 1, 1)]
    while True:
        _, rung, use = due[0]
        yield rung
        use += 1
        delay = 1.0 + math.log(use)
        heapq.heapreplace(due, (rung * use * (delay * delay), rung, use))
        if use == 2:
            heapq.heappush(due, (2.0 * rung, 2 * rung, 1))
