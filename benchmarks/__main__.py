"""The figures in the manual. Run `python -m benchmarks [NAME...]` on a quiet machine."""

import argparse
import importlib
from pathlib import Path

QUICK = ["blocks", "latency", "flood", "model_change", "harmoniser", "commands", "clock", "link", "page"]
OTHERS = [
    "interfaces",
    "soak",
    "whole_set",
    "fidelity",
    "instruments",
    "paper",
    "chorale_commands",
    "chorale_files",
    "chorale_live",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=QUICK, help=", ".join(QUICK + OTHERS))
    parser.add_argument("--data", type=Path, help="for fidelity: the paper's recordings, or notes")
    parser.add_argument("--minutes", type=float, help="for soak (30), whole_set (10) and page's drone (3)")
    parser.add_argument("--picture", type=Path, help="gets whole_set's spectrogram")
    options = parser.parse_args()
    for name in options.names:
        print(f"== {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").main(options)
