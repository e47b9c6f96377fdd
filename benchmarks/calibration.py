"""The table of docs/calibration.md: python run.py python benchmarks/calibration.py [NAME ...]

A NAME picks the checks that start with it. `--share 0.25` makes a quarter of the runs.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.calibration.simulation import LAYOUTS, SIZES, USUAL, all_checks, tally

HEADINGS = ["analysis", "people", "runs", *LAYOUTS, "other claims", "planted", "found", "cover"]


def percent(count, runs):
    return f"{100 * count / runs:.0f}"


def row(one, share):
    runs = max(round(one.runs * share), 2)
    noise = {
        layout: [tally(one, layout, size, False, runs) for size in SIZES] for layout in one.layouts
    }
    planted = [tally(one, layout, USUAL, True, runs // 2) for layout in one.layouts]
    every = [own for pair in noise.values() for own in pair]
    claims = dict.fromkeys(name for own in every for name in own.claims)
    coverage = [np.mean(own.coverage) for own in (*every, *planted) if own.coverage]
    return [
        one.name.replace("_", "-"),
        " / ".join(map(str, one.people)),
        str(runs),
        *(
            " / ".join(percent(own.beat_chance, runs) for own in noise.get(layout, ())) or "–"
            for layout in LAYOUTS
        ),
        ", ".join(
            f"{name} {percent(sum(own.claims[name] for own in every), runs * len(every))}"
            for name in claims
        ),
        one.effect,
        ", ".join(percent(own.beat_chance, own.runs) for own in planted),
        f"{100 * min(coverage):.0f}–{100 * max(coverage):.0f}" if coverage else "–",
    ]


def show(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--share", type=float, default=1)
    asked = parser.parse_args()
    show(HEADINGS)
    show(["---"] * len(HEADINGS))
    for one in all_checks():
        if one.name.startswith(tuple(name.replace("-", "_") for name in asked.names)):
            show(row(one, asked.share))
