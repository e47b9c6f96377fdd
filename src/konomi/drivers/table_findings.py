"""What a book of cross-tabulations shows, in sentences and pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.core.figures import Bars, Figure, Series, Stacks, values_of
from konomi.core.messages import Message, say
from konomi.core.result import Note, finding
from konomi.drivers.banner import Comparison
from konomi.drivers.questions import Question
from konomi.drivers.verdict import quoted_p
from konomi.numerics.inference import SIGNIFICANCE

MOST_FIGURES, MOST_STACKED = 8, 8


class Judged(NamedTuple):
    """A comparison, with its p-values adjusted for the whole book."""

    comparison: Comparison
    answers_p: float
    mean_p: float

    @property
    def clear_tests(self) -> int:
        return int(self.answers_p < SIGNIFICANCE) + int(self.mean_p < SIGNIFICANCE)

    @property
    def rank(self) -> tuple[bool, float]:
        """Clear ones by their strength, and then the others by how near they came."""
        answers, mean = self.comparison.answers, self.comparison.mean
        if not self.clear_tests:
            return True, float(np.nan_to_num(answers.p_value, nan=2))
        strengths = [answers.cramers_v] if self.answers_p < SIGNIFICANCE else []
        if mean and self.mean_p < SIGNIFICANCE:
            strengths.append(mean.eta)
        return False, -round(max(strengths), 9)


def commonest_answers(cells: pd.DataFrame, questions: Sequence[Question]) -> list[Note]:
    notes = []
    for question in [one for one in questions if not one.blank_may_be_none][:MOST_FIGURES]:
        own = cells[cells["variable"] == question.name]
        top = own.nlargest(1, "share").iloc[0]
        tied = list(own["level"][np.isclose(own["share"], top["share"])])
        facts = {"name": question.name, "share": top["share"], "base": top["base"]}
        if len(tied) > 1:
            notes.append(finding("tables.commonest_tied", levels=tied, **facts))
        else:
            notes.append(finding("tables.commonest", level=top["level"], **facts))
    return notes


def worth_showing(ranked: Sequence[Judged]) -> Sequence[Judged]:
    """All the tables of a short book; and of a long one, the strongest clear ones."""
    if len(ranked) <= MOST_FIGURES:
        return ranked
    return [one for one in ranked[:MOST_FIGURES] if one.clear_tests] or ranked[:1]


def differences(ranked: Sequence[Judged], test_count: int) -> list[Note]:
    """The strongest clear differences; or first of all, that there are none."""
    clear_count = sum(one.clear_tests for one in ranked)
    notes = [note for one in worth_showing(ranked) for note in _sentences(one, test_count == 1)]
    if len(ranked) == 1:
        return notes
    if not clear_count:
        return [finding("tables.none_clear", whole=test_count), *notes]
    return [*notes, finding("tables.clear_count", count=clear_count, whole=test_count)]


def _sentences(judged: Judged, is_only_test: bool) -> list[Note]:
    comparison = judged.comparison
    about = {"name": comparison.question.name, "banner": comparison.banner}
    answers_p = quoted_p(comparison.answers.p_value, judged.answers_p, is_only_test)
    if np.isnan(judged.answers_p):
        return [finding("tables.untestable", **about)]
    if not judged.clear_tests:
        return [finding("tables.alike", **about, p=answers_p)]
    notes = []
    if judged.answers_p < SIGNIFICANCE:
        test = {"v": comparison.answers.cramers_v, "p": answers_p}
        if comparison.cell:
            notes.append(finding("tables.differs", **about, **test, **comparison.cell._asdict()))
        else:
            notes.append(finding("tables.differs_overall", **about, **test))
    if comparison.mean and judged.mean_p < SIGNIFICANCE:
        sentence = _about_mean(
            comparison, quoted_p(comparison.mean.p_value, judged.mean_p, is_only_test)
        )
        # Only a pair's first sentence may head its slide.
        notes.append(
            finding("word.verbatim", text=sentence) if notes else Note("finding", sentence)
        )
    return notes


def _about_mean(comparison: Comparison, p: Message) -> Message:
    about = {"name": comparison.question.name, "banner": comparison.banner, "p": p}
    if (gap := comparison.gap) is None:
        return say("tables.differs_in_mean_overall", **about)
    means = {"group": comparison.groups[gap.group], "mean": gap.mean, "other_mean": gap.other_mean}
    if gap.other is None:
        return say("tables.differs_from_rest", **about, **means)
    return say("tables.differs_in_mean", **about, **means, other=comparison.groups[gap.other])


def shares_figure(cells: pd.DataFrame, question: Question, banner: str) -> Figure:
    own = cells[(cells["variable"] == question.name) & cells["banner"].isin(["", banner])]
    levels, groups = question.levels, tuple(own["group"].unique()[:24])
    shares = own["share"].to_numpy().reshape(len(levels), -1)[:40, :24]
    if question.is_best_first:  # a diverging bar has its low side on the left
        levels, shares = levels[::-1], shares[::-1]
    title = say("tables.by" if banner else "word.verbatim", text=question.name, banner=banner)
    if question.multiple or len(levels) > MOST_STACKED or not banner:
        series = tuple(map(Series, groups, map(values_of, shares.T)))
        return Bars(title=title, labels=tuple(levels[:40]), series=series, style="0%")
    return Stacks(
        title=title,
        labels=groups,
        series=tuple(map(Series, levels, map(values_of, shares))),
        against=len(levels) / 2 * question.is_scale,
        style="0%",
    )
