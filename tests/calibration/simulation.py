"""The one simulation that every analysis with a claim must pass.

A check, in `checks/`, simulates a sample for a `Draw`, analyses it, and returns an `Outcome`.
The tests run each a few times; `benchmarks/calibration.py` runs them in full.
"""

import importlib
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

PLAIN, WEIGHTED, REPEATED = LAYOUTS = ("plain", "weighted", "repeated")
SMALL, USUAL = SIZES = ("small", "usual")
WEIGHT_SPREAD = 0.8  # of log weights, which about halves the effective base
ROWS_EACH = (2, 7)  # a person's number of repeated rows lies in this range
KEPT = 0.8  # the chance that a repeated row is a copy of the person's first


@dataclass
class Draw:
    """One simulated sample. Without `planted`, it must hold no effect at all."""

    random: np.random.Generator
    people: int
    layout: str
    planted: bool

    def weights(self):
        """One for each person."""
        if self.layout != WEIGHTED:
            return np.ones(self.people)
        weights = self.random.lognormal(0, WEIGHT_SPREAD, self.people)
        return weights / weights.mean()

    def survey(self, answers):
        """A table in this layout, and the options that read it.

        `answers(count)` simulates a DataFrame of that many independent people. A repeated row
        is a copy of the person's first, or a new answer altogether, so that columns keep the
        distribution that `answers` gives them.
        """
        frame = answers(self.people).reset_index(drop=True)
        if self.layout == WEIGHTED:
            return frame.assign(w=self.weights()), {"weight": "w"}
        if self.layout == PLAIN:
            return frame, {}
        person = np.arange(self.people).repeat(self.random.integers(*ROWS_EACH, self.people))
        frame = frame.iloc[person].reset_index(drop=True)
        is_kept = self.random.random(len(frame)) < KEPT
        fresh = answers(len(frame)).reset_index(drop=True)
        frame = frame.where(np.broadcast_to(is_kept[:, None], frame.shape), fresh)
        return frame.assign(respondent=person + 1), {}


@dataclass
class Outcome:
    """`claims` says whether each further kind of sentence was said, such as "names a pair".

    `covered` says for each 95% interval whether it held the truth.
    """

    beats_chance: bool
    claims: Mapping[str, bool] = field(default_factory=dict)
    covered: Sequence[bool] = ()


@dataclass(frozen=True)
class Check:
    analysis: str  # its name in the catalogue
    variant: str
    run: Callable[[Draw], Outcome]
    effect: str  # what is planted, in words
    people: tuple[int, int]  # in a small sample and in a usual one
    layouts: tuple[str, ...]
    runs: int  # on noise, for each layout and size, in the full form

    @property
    def name(self):
        return f"{self.analysis}, {self.variant}" if self.variant else self.analysis


_CHECKS = []


def check(analysis, effect, variant="", people=(40, 300), layouts=LAYOUTS, runs=200):
    def register(run):
        _CHECKS.append(Check(analysis, variant, run, effect, people, layouts, runs))
        return run

    return register


def all_checks():
    for file in sorted((Path(__file__).parent / "checks").glob("*.py")):
        importlib.import_module(f"tests.calibration.checks.{file.stem}")
    return sorted(_CHECKS, key=lambda one: one.name)


def said(result, *message_ids):
    """Whether any finding is one of these sentences."""
    return any(note.message.id in message_ids for note in result.notes_of("finding"))


@dataclass
class Tally:
    runs: int
    beat_chance: int
    claims: Counter
    coverage: list[float]  # for each run with intervals, the share that held the truth


def tally(one, layout, size, planted, runs):
    outcomes = []
    for run in range(runs):
        seed = zlib.crc32(f"{one.name} {layout} {size} {planted} {run}".encode())
        people = one.people[SIZES.index(size)]
        outcomes.append(one.run(Draw(np.random.default_rng(seed), people, layout, planted)))
    assert all(isinstance(outcome.beats_chance, bool) for outcome in outcomes)
    claims = Counter()
    for outcome in outcomes:
        claims.update({name: int(made) for name, made in outcome.claims.items()})
    return Tally(
        runs,
        sum(outcome.beats_chance for outcome in outcomes),
        claims,
        [float(np.mean(outcome.covered)) for outcome in outcomes if len(outcome.covered)],
    )
