"""What the benchmarks share: a row of results, a stopwatch and a gauge of memory."""

import subprocess
import sys
import time

import attrs


@attrs.frozen
class Figure:
    """One measured value. Give `at_most` or `at_least` where there is a goal."""

    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    def row(self):
        value = f"{self.value:,.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"
        goal = ""
        if self.at_most is not None:
            goal = f"≤ {self.at_most:,}" + ", **missed**" * bool(self.value > self.at_most)
        if self.at_least is not None:
            goal = f"≥ {self.at_least:,}" + ", **missed**" * bool(self.value < self.at_least)
        return f"| {self.name} | {f'{value} {self.unit}'.strip()} | {goal} |"


def best_time(action, repeats=3, clock=time.process_time):
    """The least time in seconds that `action()` takes in a few tries."""
    times = []
    for _ in range(repeats):
        began = clock()
        action()
        times.append(clock() - began)
    return min(times)


def python_output(code, **options):
    """What `code` prints in a fresh interpreter."""
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


# Linux hands a parent's ru_maxrss on to its child, so there the peak is read from /proc.
_PRINT_PEAK = """
import pathlib, resource, sys
if sys.platform == "linux":
    print(int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024)
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def peak_megabytes(code):
    """The peak resident memory of a fresh interpreter that runs `code`."""
    return int(python_output(code + _PRINT_PEAK).split()[-1]) / 1e6
