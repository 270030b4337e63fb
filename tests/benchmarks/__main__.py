"""Run the benchmarks and print Markdown tables: `python -m tests.benchmarks [area ...]`."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(known)}; all by default")
    areas = parser.parse_args().areas or known
    if unknown := set(areas) - set(known):
        parser.error(f"no benchmark for {', '.join(unknown)}; there are {', '.join(known)}")
    if len(areas) > 1:
        # The memory that one area leaves behind would slow the forks of the next.
        for area in areas:
            subprocess.run([sys.executable, "-m", "tests.benchmarks", area], check=True)
    else:
        print(f"\n## {areas[0]}\n\n| what | measured | goal |\n|---|---:|---|")
        for figure in importlib.import_module(f"tests.benchmarks.bench_{areas[0]}").figures():
            print(figure.row(), flush=True)
