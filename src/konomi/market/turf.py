"""`turf`: the few items that together reach the most people."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError, pick
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import COLUMNS, whole_number
from konomi.core.result import (
    Contents,
    Note,
    Result,
    View,
    caution,
    finding,
    reading,
)
from konomi.data import cells
from konomi.data.codebook import Kind, Topic
from konomi.data.detect.vocabulary import says
from konomi.data.measures import (
    effective_base,
    is_identifier,
    is_number,
    repeated_people,
    row_weights,
)
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.market.confidence import base_of
from konomi.market.expected_reach import Audience, Luck
from konomi.market.maxdiff_picks import ALIKE, ANCHORED, DRAW, WEIGHT
from konomi.market.portfolios import best_portfolios
from konomi.numerics.inference import proportion_interval

USUAL_SIZE, USUAL_TOP = 5, 3
NEARLY = 0.95  # of the full reach, which a smaller portfolio must have to be worth a mention
MOSTLY_ALONE = 0.9


class Answers(NamedTuple):
    """Who picks what. From a model, the rows of `draw` 0 are its estimates."""

    picks: Bools
    weights: Floats
    people: Ints
    draw: Ints

    def keeping(self, kept: Bools) -> "Answers":
        weights = self.weights[kept] / self.weights[kept].sum()
        return Answers(
            self.picks[kept], weights, pd.factorize(self.people[kept])[0], self.draw[kept]
        )

    def base(self, is_reached: Bools) -> float:
        """The effective base of a portfolio's reach, with a model's own doubt."""
        if not self.draw.any():
            return base_of(is_reached, self.weights, self.people)
        masses = np.bincount(self.draw - 1, self.weights)
        by_draw = np.bincount(self.draw - 1, self.weights * is_reached) / masses
        spread = max(by_draw.mean() * (1 - by_draw.mean()), 1e-6)
        return float(
            1 / (1 / effective_base(self.weights, self.people) + by_draw.var(ddof=1) / spread)
        )


@analysis
def turf(
    table: Table,
    *,
    columns: Annotated[Sequence[str], COLUMNS] = (),
    size: Annotated[int | None, whole_number(1, 50)] = None,
    include: Annotated[Sequence[str], COLUMNS] = (),
    top: Annotated[int | None, whole_number(1, 200)] = None,
) -> Result:
    """Total unduplicated reach and frequency, from yes-or-no columns or a MaxDiff result."""
    contents, weights = Contents(), row_weights(table)
    names, picks = _picks(table, columns, top, contents)
    people = repeated_people(table)
    people = np.arange(len(table)) if people is None else people
    blank = np.isnan(picks.astype(float)).all(axis=1)
    included = table.columns_named(include, "include")
    if nones := [name for name in _none_of_these(table, names, picks == 1) if name not in included]:
        contents.notes.append(reading("codebook.none_is_no_item", columns=nones))
        picks = picks[:, [name not in nones for name in names]]
        names = [name for name in names if name not in nones]
    picks, is_base_in_doubt = picks == 1, Topic.ASKED in table.variable(names[0]).doubts
    draw = table[DRAW].to_numpy() if DRAW in table.columns else np.zeros(len(table), np.intp)
    is_asked = np.ones(len(table), bool)
    if blank.any() and not blank.all() and table.variable(names[0]).asked:
        contents.notes.append(reading("codebook.not_asked", count=blank.sum()))
        is_asked = ~blank
    answers = Answers(picks, weights, people, draw)
    sample = answers.keeping(is_asked & (draw == 0))
    likely = answers.keeping(draw > 0) if draw.any() else sample
    forced = [names.index(pick(name, names, "turf.no_item", "include")) for name in included]
    size = size or max(min(USUAL_SIZE, len(names) - 1), len(forced))
    if not len(forced) <= size <= len(names):
        raise KonomiError("turf.bad_size", "size", least=max(len(forced), 1), most=len(names))
    every, luck = _portfolios(sample, likely, names, forced, size, ALIKE in table.columns)
    best = every[every["rank"] == 1].drop(columns="rank").reset_index(drop=True)
    contents.notes += _findings(best, every, luck, float(likely.weights @ likely.picks.any(axis=1)))
    if forced:
        contents.notes.append(reading("turf.included", items=included))
    _add_portfolios(contents, best, every)
    _add_items(contents, names, likely.weights @ likely.picks)
    if is_base_in_doubt and blank.any():
        reach = best["sample_reach"].iloc[-1]
        ticked = weights[~blank].sum() / weights[is_asked].sum()
        contents.notes.append(
            finding(
                "codebook.both_reaches", of_all=reach, of_some=reach / ticked, some=(~blank).sum()
            )
        )
    stats = {
        "respondents": sample.people.max() + 1,
        "items": len(names),
        "size": size,
        **{key: best[key].iloc[-1] for key in ("reach", "sample_reach")},
        "p_value": luck.p_value,
        "beats_chance": luck.beats_chance,
        "exact": best["exact"].all(),
    }
    return Result(title=say("turf.title"), stats=stats, **contents.fields(table.notes))


def _picks(
    table: Table, wanted: Sequence[str], top: int | None, contents: Contents
) -> tuple[list[str], Any]:
    skipped = (WEIGHT, ANCHORED, ALIKE, DRAW, *table.codebook.background)
    free = [
        column
        for column in table.columns
        if column not in skipped and not is_identifier(table, column)
    ]
    scored = WEIGHT in table.columns or top is not None
    if wanted:
        names = table.columns_named(wanted, "columns")
    elif scored:
        names = [column for column in free if is_number(table, column)]
    else:
        names = [c for c in free if cells.is_yes_or_no(table, c)]
    if len(names) < 2:
        raise KonomiError("turf.few_items", "columns")
    if not scored:
        contents.notes.append(reading("turf.picked", columns=names))
        contents.notes += reading_notes(table, names, scored=False)
        return names, np.column_stack([cells.flags(table, name, "columns") for name in names])
    # A person's favourites are among all the items, whichever of them may be offered.
    every = free if WEIGHT in table.columns else names
    scores = pd.DataFrame({name: cells.numbers(table, name, "columns") for name in every})
    if all(table.variable(name).kind is Kind.RANK for name in every):
        scores = -scores
    if ANCHORED in table.columns and top is None:
        contents.notes.append(reading("turf.anchored"))
        return names, (scores[names] > 0).to_numpy()
    top = top or int(np.clip(len(every) // 4, 1, USUAL_TOP))
    contents.notes.append(reading("turf.top", count=top))
    return names, (scores.rank(axis=1, ascending=False, method="min")[names] <= top).to_numpy()


def _none_of_these(table: Table, names: Sequence[str], picks: Bools) -> list[str]:
    """Options that say "none of these", and that people ticked without any other."""
    is_alone = picks.sum(axis=1) == 1
    return [
        name
        for name, ticked in zip(names, picks.T, strict=True)
        if says("answers.none_of_these", table.grid_part(name)[1] or name)
        and is_alone[ticked].sum() >= MOSTLY_ALONE * ticked.sum()
    ]


def _portfolios(
    sample: Answers,
    likely: Answers,
    names: list[str],
    forced: list[int],
    size: int,
    are_alike: bool,
) -> tuple[pd.DataFrame, Luck]:
    """The leading portfolios of each size, and the part of luck in those of the last.

    `likely` is the sample itself, or draws from its model. That may find that items `are_alike`.
    """
    picks, weights = sample.picks, sample.weights
    patterns, which = np.unique(picks, axis=0, return_inverse=True)
    mass, alone = np.bincount(which, weights), weights @ picks
    audience = Audience.of(likely.picks, likely.weights, likely.people, forced)
    parts, smaller = [], 0.0
    for count in range(max(len(forced), 1), size + 1):
        portfolios, proven = best_portfolios(patterns.astype(float), mass, count, forced)
        hits = np.array([picks[:, items].sum(axis=1) for items in portfolios])
        luck, sample_reach = audience.luck(count - len(forced)), (hits > 0) @ weights
        luck = luck._replace(p_value=1.0) if are_alike else luck
        reached = np.array([likely.picks[:, items].any(axis=1) for items in portfolios])
        hopeful = luck.taken_from(reached @ likely.weights)
        reach = hopeful.copy() if luck.beats_chance else np.minimum(hopeful, luck.average)
        reach[0] = smaller = max(reach[0], smaller)  # one more item cannot lose anybody
        bases = np.array([likely.base(row) for row in reached])
        low = proportion_interval(np.minimum(reach, hopeful), bases)[0]
        high = proportion_interval(np.maximum(reach, hopeful), bases)[1]
        named = [
            " + ".join(names[item] for item in sorted(items, key=lambda item: -alone[item]))
            for items in portfolios
        ]
        columns = {"size": count, "rank": np.arange(len(named)) + 1, "items": named}
        columns |= {"reach": reach, "low": low, "high": high, "sample_reach": sample_reach}
        parts.append(pd.DataFrame(columns | {"frequency": hits @ weights, "exact": proven}))
    return pd.concat(parts, ignore_index=True), luck


def _findings(best: pd.DataFrame, every: pd.DataFrame, luck: Luck, ceiling: float) -> list[Note]:
    last = best.iloc[-1]
    facts = {key: last[key] for key in ("size", "items", "reach", "low", "high")}
    rivals = every[(every["size"] == last["size"]) & (every["rank"] == 2)]
    if rivals.empty:
        notes = [finding("turf.only", **facts)]
    elif luck.beats_chance:
        rival = rivals.iloc[0]
        notes = [
            finding("turf.best", **facts, sample=last["sample_reach"], average=luck.average),
            finding("turf.runner_up", **{key: rival[key] for key in ("size", "items", "reach")}),
        ]
        enough = best[best["reach"] >= NEARLY * last["reach"]].iloc[0]
        if enough["size"] < last["size"]:
            smaller = {key: enough[key] for key in ("size", "items", "reach")}
            notes.append(finding("turf.enough", **smaller))
    else:
        notes = [finding("turf.alike", **facts, sample=last["sample_reach"])]
    notes.append(finding("turf.ceiling", ceiling=ceiling))
    if not best["exact"].all():
        notes.append(caution("turf.not_proven", sizes=list(best["size"][~best["exact"]])))
    return notes


def _add_portfolios(contents: Contents, best: pd.DataFrame, every: pd.DataFrame) -> None:
    title, caption = say("turf.portfolios"), say("turf.caption")
    headings, styles = {"items": say("column.item")}, {"low": "1%", "high": "1%"}
    contents.add_table(
        "portfolios", best, View(title, caption, "summary", headings, styles, ("exact",))
    )
    series = Series.with_intervals(title, best["reach"], best["low"], best["high"])
    labels = tuple(
        say("turf.sized", size=size, items=items)
        for size, items in zip(best["size"], best["items"], strict=True)
    )
    contents.figures["portfolios"] = Bars(
        title=title, caption=say("turf.expected"), labels=labels, series=(series,), style="0%"
    )
    view = View(say("turf.runners_up"), None, "report", headings, styles, ("exact",))
    contents.add_table("runners_up", every, view)


def _add_items(contents: Contents, names: list[str], reach: Floats) -> None:
    alone = pd.DataFrame({"item": names, "reach": reach}).sort_values(
        "reach", ascending=False, kind="stable", ignore_index=True
    )
    title = say("turf.alone")
    contents.add_table("items", alone, View(title))
    contents.figures["items"] = Bars(
        title=title,
        labels=(*alone["item"],),
        series=(Series(title, values_of(alone["reach"])),),
        style="0%",
    )
