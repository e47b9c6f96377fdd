"""`latent_structure`: Lazarsfeld's latent classes of categorical answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.special import entr

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.figures import HeatMap, Lines, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.options import (
    COLUMNS,
    DEFAULT_SEED,
    RANGE,
    Jobs,
    Scheduler,
    Seed,
    whole_number,
)
from konomi.core.progress import progress
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.data.predictors import Predictor, Sample, read_sample
from konomi.data.scoring import ScoringResult, chance_view
from konomi.data.table import Table
from konomi.numerics.inference import SIGNIFICANCE, information_criteria
from konomi.numerics.row_means import effective_rows
from konomi.numerics.starts import FIRST_STARTS, Best, until_repeated
from konomi.segments.dependence import dependence_p
from konomi.segments.patterns import FINE, Patterns
from konomi.segments.traits import clear_traits, is_quotable

USUAL_CLASSES, MOST_CLASSES, MOST_LEVELS, MOST_DRAWN = range(1, 7), 30, 20, 60
DECISIVE = 10  # a lead in BIC over one class that needs no test


@stored("class_scorer")
@dataclass(frozen=True, eq=False)
class ClassScorer:
    items: tuple[Predictor, ...]
    point: Floats

    def memberships(self, codes: Ints) -> pd.DataFrame:
        patterns = Patterns.of(
            codes, np.array([len(own.levels) for own in self.items]), np.ones(len(codes))
        )
        chances = patterns.posteriors(self.point[None])[0][:, 0]
        return pd.DataFrame(
            {
                "class": chances.argmax(axis=0) + 1,
                **{f"P({at})": own for at, own in enumerate(chances, 1)},
            }
        )

    def score(self, table: Table) -> pd.DataFrame:
        codes = np.nan_to_num(
            np.column_stack([own.read(table) for own in self.items]), nan=-1
        ).astype(int)
        return self.memberships(codes).rename(columns={"class": "predicted"})


@analysis
def latent_structure(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    classes: Annotated[Sequence[int], RANGE] = (),
    starts: Annotated[int | None, whole_number(1, 10_000)] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> ScoringResult:
    """Fit each number of classes, and report the one with the best BIC.

    One class is not reported for answers that are clearly related. A skipped item is left out
    for that person.
    """
    contents = Contents()
    sample = read_sample(table, (), columns, None, contents.notes, keep_gaps=True)
    items = [
        own
        for own in sample.variables
        if 1 < len(own.levels) <= (MOST_LEVELS if not columns else np.inf)
    ]
    if crowded := [
        own.name for own in sample.variables if len(own.levels) > MOST_LEVELS and not columns
    ]:
        contents.notes.append(caution("sample.crowded", columns=crowded, limit=MOST_LEVELS))
    if len(items) < 3:
        raise KonomiError("measures.few_columns", "columns", count=len(items), least=3)
    codes, sizes = (
        np.column_stack([own.codes for own in items]),
        np.array([len(own.levels) for own in items]),
    )
    distinct = (
        pd.DataFrame(codes)
        .assign(weight=sample.weights)
        .groupby(list(range(len(items))))["weight"]
        .sum()
    )
    answers = np.where(codes < 0, np.nan, codes)
    base = effective_rows(answers, sample.weights, sample.people)
    each_class = int((sizes - 1).sum()) + 1
    patterns = Patterns.of(
        distinct.index.to_frame().to_numpy(), sizes, distinct.to_numpy() * base / len(sample)
    )
    # More parameters than the table has cells cannot be told apart.
    most = int(
        np.clip(min(np.prod(sizes, dtype=float) // each_class, len(sample) // 3), 1, MOST_CLASSES)
    )
    if max(classes, default=0) > most:
        raise KonomiError(
            "structure.too_many", "classes", most=most, items=len(items), rows=len(sample)
        )
    fits, rows, counts = dict[int, Best](), [], list(classes or USUAL_CLASSES[:most])
    with progress(say("latent.working"), sum(counts)) as advance:
        for count in counts:
            explore = partial(patterns.explore, count, seed)
            best = explore(range(1 if count == 1 else starts or FIRST_STARTS))
            earned = count > 1 and (
                count - 1 not in fits
                or best.value - fits[count - 1].value > each_class * np.log(base) / 2
            )
            best = until_repeated(explore, best) if earned and starts is None else best
            is_thorough = starts is None or starts > FIRST_STARTS
            if earned and is_thorough and 2 * best.reached < best.starts:
                best = patterns.improved(best, seed)
            points, values, _ = patterns.climb(best.point[None], FINE)
            fits[count] = best = best._replace(
                point=points[0][np.argsort(-points[0][:, 0], kind="stable")], value=float(values[0])
            )
            doubt = entr(patterns.posteriors(points)[0]).sum(axis=(0, 1)) @ patterns.weights / base
            criteria = information_criteria(
                best.value, count * each_class - 1, {"respondents": round(base)}
            )
            rows.append(
                {
                    "classes": count,
                    "log_likelihood": best.value,
                    "parameters": count * each_class - 1,
                    **criteria,
                    "entropy": 1 - doubt / (np.log(count) or np.nan),
                    "starts": best.starts,
                    "reached_best": best.reached,
                }
            )
            advance(count)
    selection = pd.DataFrame(rows)
    one_class = patterns.explore(1, seed, range(1)).value
    gains = [
        2 * (fits[count].value - one_class) - (count - 1) * each_class * np.log(base)
        for count in counts
    ]
    beats_chance = bool(
        max(gains) > DECISIVE
        or dependence_p(codes, sample.weights, sample.people, base) < SIGNIFICANCE
    )
    # BIC is slow to see classes in a small sample, so the test decides whether there is only one.
    agrees = (selection["classes"] > 1) == beats_chance
    chosen = int(np.lexsort([selection["bic"], ~agrees])[0])
    scorer = ClassScorer(tuple(own.about for own in items), fits[counts[chosen]].point)
    memberships = scorer.memberships(codes)
    by_bic = bool(selection["bic"].argmin() == chosen)
    headline = _headline(counts[chosen], beats_chance, len(counts) > 1, by_bic)
    contents.notes.append(finding(f"structure.{headline}", count=counts[chosen]))
    if beats_chance and counts[chosen] > 1:
        _add_traits(contents, scorer, memberships["class"].to_numpy() - 1, answers, sample)
    _add_classes(contents, scorer)
    title = say("cluster.counts")
    contents.add_table(
        "selection",
        selection.assign(recommended=selection.index == chosen),
        View(title, place="summary"),
    )
    if len(counts) > 1:
        series = tuple(
            Series(say(f"column.{name}"), values_of(selection[name])) for name in ("bic", "aic")
        )
        contents.figures["selection"] = Lines(
            title=title,
            x=tuple(counts),
            x_label=say("column.classes"),
            series=series,
            marked=counts[chosen],
            style="0f",
        )
        if beats_chance and by_bic and counts[chosen] == counts[-1] < most:
            contents.notes.append(caution("structure.at_the_end", count=counts[-1]))
    if counts[chosen] > 1 and rows[chosen]["reached_best"] < 2:
        contents.notes.append(
            caution(
                "structure.seldom",
                reached=rows[chosen]["reached_best"],
                starts=rows[chosen]["starts"],
            )
        )
    contents.notes.append(reading("structure.read", columns=[own.name for own in items]))
    members = pd.concat([pd.DataFrame({"respondent": sample.labels}), memberships], axis=1)
    contents.add_table("memberships", members, chance_view(members, say("conjoint.memberships")))
    return ScoringResult(
        title=say("structure.title"),
        stats=sample.counts | rows[chosen] | {"beats_chance": beats_chance},
        scorer=scorer,
        **contents.fields(table.notes),
    )


def _headline(count: int, beats_chance: bool, compared: bool, by_bic: bool) -> str:
    if count == 1:
        return "one_as_asked" if beats_chance else "one"
    if not beats_chance:
        return "convenient"
    if not compared:
        return "as_asked"
    return "found" if by_bic else "faint"


def _answers(scorer: ClassScorer) -> list[tuple[str, str]]:
    return [(item.name, level) for item in scorer.items for level in item.levels]


def _class_names(scorer: ClassScorer) -> list[Message]:
    return [
        say("word.class_with_share", number=number, share=share)
        for number, share in enumerate(scorer.point[:, 0], 1)
    ]


def _add_traits(
    contents: Contents, scorer: ClassScorer, labels: Ints, answers: Floats, sample: Sample
) -> None:
    shares, chances = scorer.point[:, 0], scorer.point[:, 1:]
    overall, keys, names = shares @ chances, _answers(scorer), _class_names(scorer)
    gaps = (chances - overall) / np.sqrt(overall * (1 - overall)).clip(1e-6)
    leads = (chances - overall) * clear_traits(gaps, labels, answers, sample.weights, sample.people)
    for number in np.flatnonzero(is_quotable(labels, len(shares), sample.people))[:8]:
        traits = [
            say(
                "structure.trait",
                item=keys[at][0],
                level=keys[at][1],
                share=chances[number, at],
                usual=overall[at],
            )
            for at in np.argsort(-leads[number], kind="stable")[:3]
            if leads[number, at] > 0
        ]
        if traits:
            contents.notes.append(finding("structure.traits", name=names[number], traits=traits))


def _add_classes(contents: Contents, scorer: ClassScorer) -> None:
    shares, chances = scorer.point[:, 0], scorer.point[:, 1:]
    overall, keys, names = shares @ chances, _answers(scorer), _class_names(scorer)
    numbers = np.arange(len(shares)) + 1
    contents.add_table(
        "classes",
        pd.DataFrame({"class": numbers, "share": shares}),
        View(say("cluster.sizes"), place="summary"),
    )
    table = (
        pd.DataFrame(keys, columns=["item", "level"])
        .assign(overall=overall)
        .loc[np.arange(len(keys)).repeat(len(shares))]
        .reset_index(drop=True)
    )
    title = say("structure.probabilities")
    contents.add_table(
        "probabilities",
        table.assign(**{"class": np.tile(numbers, len(keys)), "share": chances.T.ravel()}),
        View(title, place="summary", styles={"overall": "1%"}, across="class", cells=("share",)),
    )
    groups, labels = zip(*keys[:MOST_DRAWN], strict=True)
    contents.figures["probabilities"] = HeatMap(
        title=title,
        labels=labels,
        groups=groups,
        series=tuple(map(Series, names, map(values_of, chances[:, :MOST_DRAWN]))),
        style="0%",
        reach=1.0,
    )
