"""Run the benchmarks: agreement, time and peak memory, beside the peers."""

import argparse
import importlib
import warnings

from plsmodels import PlsWarning

from .harness import describe_machine

SUITES = ("peers", "methods", "interfaces", "calls", "honesty")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suite", nargs="?", choices=SUITES, default="peers")
parser.add_argument(
    "only", nargs="*", help="run the rows whose name holds one of these"
)
arguments = parser.parse_args()

warnings.simplefilter("ignore", PlsWarning)
print(describe_machine())
importlib.import_module(f"benchmarks.{arguments.suite}").main(
    lambda name: not arguments.only or any(part in name for part in arguments.only)
)
