"""`confirm`: whether a follow-up survey bears a proposal out."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.layouts import names as usual
from konomi.choice.layouts.offers import Ids
from konomi.choice.people import raw_weights
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import NONE, PROPOSAL, Message, say, show, speaking
from konomi.core.options import COLUMN, COLUMNS, FILE, TEXT
from konomi.core.result import Contents, Result, View, caution, finding, read_result, reading
from konomi.data import cells
from konomi.data.measures import is_identifier, is_number, row_weights
from konomi.data.notes import reading_notes
from konomi.data.preference import preference_scores
from konomi.data.table import Table
from konomi.market.confidence import base_of
from konomi.market.shares import choice_probabilities
from konomi.market.simulate import MarketResult
from konomi.numerics.inference import SIGNIFICANCE, Estimate, holm, proportion_interval
from konomi.numerics.uncertainty import sums_by


class Answers(NamedTuple):
    names: list[str]
    values: Floats  # by row and product: a rating, or 1 for the one chosen
    rated: bool


@analysis
def confirm(
    table: Table,
    *,
    prediction: Annotated[Any, FILE] = None,
    proposal: Annotated[str | None, TEXT] = None,
    choice: Annotated[str | None, COLUMN] = None,
    columns: Annotated[Sequence[str], COLUMNS] = (),
) -> Result:
    """Compare a proposal with existing products in a survey that chose among them, or rated
    each.
    """
    predicted = None if prediction is None else read_result(prediction)
    if predicted is not None and not isinstance(predicted, MarketResult):
        raise KonomiError("confirm.not_a_simulation", "prediction")
    known = list(predicted.tables["shares"]["product"]) if predicted else []
    contents = Contents()
    how_read = Contents()
    answers = _answers(table, choice, columns, known, how_read)
    names = answers.names
    wanted = proposal or (
        predicted.focus if predicted else next((n for n in names if _same(n, PROPOSAL)), None)
    )
    if wanted is None:
        raise KonomiError("confirm.needs_proposal", "proposal", names=names)
    place = names.index(
        next((n for n in names if _same(n, wanted)), None)
        or pick(wanted, names, "market.no_product", "proposal")
    )

    respondent = table.codebook.respondent
    person = Ids.of(table, respondent, "respondent") if respondent else Ids.counting(len(table))
    row_weights(table)  # it refuses an empty or negative weight
    weights = raw_weights(table, person, table.weight)[person.codes]
    complete = ~np.isnan(answers.values).any(axis=1) & (weights > 0)
    if not complete.all():
        contents.notes.append(caution("confirm.incomplete", count=(~complete).sum()))
    values, weights, people = (
        answers.values[complete],
        weights[complete],
        pd.factorize(person.codes[complete])[0],
    )
    if people.max(initial=0) < 1:
        raise KonomiError("confirm.too_few")

    def mean_of(rows: Floats) -> Estimate:
        """The mean leans towards heavy respondents, and they leave it few degrees of freedom."""
        mean = weights @ rows
        parts = sums_by((rows - mean) * weights[:, None], people)
        parts /= np.sqrt(1 - loads).clip(min=1e-6)[:, None]
        return Estimate(mean, parts.T @ parts, max((loads @ loads) ** 2 / (loads**4).sum() - 1, 1))

    weights = weights / weights.sum()
    loads, firsts = np.bincount(people, weights), choice_probabilities(values.T, first_choice=True)
    shares, bases = mean_of(firsts.T), np.array([base_of(own, weights, people) for own in firsts])
    low, high = proportion_interval(shares.values, bases)
    found = pd.DataFrame(
        {"product": names, "actual_share": shares.values, "low": low, "high": high}
    )
    measure = mean_of(values) if answers.rated else shares
    stats = {
        "respondents": people.max() + 1,
        "rows": len(values),
        **_add_verdict(contents, names, place, measure, answers.rated),
    }
    contents.extend(how_read)
    if answers.rated:
        _add_ratings(contents, names, measure)
    series = [Series.with_intervals(say("column.actual_share"), shares.values, low, high)]
    if isinstance(predicted, MarketResult):
        stats |= _add_prediction(contents, predicted, found, place, bases[place])
        series.append(Series(say("column.predicted_share"), values_of(found["predicted_share"])))
    title, caption = (
        say("market.shares"),
        say("confirm.rated_caption" if answers.rated else "confirm.caption"),
    )
    contents.figures["shares"] = Bars(
        title=title, caption=caption, labels=(*names,), series=(*series,), style="1%"
    )
    contents.add_table(
        "shares", found, View(title, caption, "summary", styles={"low": "1%", "high": "1%"})
    )
    return Result(title=say("confirm.title"), stats=stats, **contents.fields(table.notes))


def _spellings(name: str) -> set[str]:
    found = {fold(name), fold(name).replace("(", "").replace(")", "")}
    for lang in ("en", "ja"):
        with speaking(lang):
            found.add(fold(show(name)))
    return found


def _same(given: str, name: str) -> bool:
    """A grid's heading names its product in brackets at the end."""
    inner = fold(given).rpartition("[")[2].removesuffix("]")
    return bool({fold(given), inner} & _spellings(name)) or (
        name == NONE and usual.means_none(given)
    )


def _answers(
    table: Table,
    choice: str | None,
    columns: Sequence[str],
    known: list[str],
    contents: Contents,
) -> Answers:
    def canonical(text: str) -> str:
        return next((name for name in (*known, NONE) if _same(text, name)), text)

    free = [
        c
        for c in table.columns
        if not is_identifier(table, c) and c not in table.codebook.background
    ]
    rated = table.columns_named(columns, "columns") or [c for c in free if canonical(c) in known]
    naming = (
        c
        for c in free
        if table[c].nunique() <= 50
        and len({*map(canonical, cells.levels(table, c).names)} & {*known}) > 1
    )
    column = (
        None
        if rated and not choice
        else usual.column_for(table, "choice", choice) or next(naming, None)
    )
    if column:
        found = cells.levels(table, column)
        chosen = list(map(canonical, found.names))
        names = list(dict.fromkeys([*(n for n in known if n != NONE or NONE in chosen), *chosen]))
        values = np.equal.outer(found.mapped(map(names.index, chosen), -1), range(len(names)))
        contents.notes.append(reading("confirm.chosen", column=column))
        contents.notes += reading_notes(table, [column], scored=False)
        return Answers(names, np.where(found.codes[:, None] < 0, np.nan, values), rated=False)
    rated = rated or [column for column in free if is_number(table, column)]
    if len(rated) < 2:
        raise KonomiError("confirm.no_answers", "choice", names=table.columns)
    contents.notes.append(reading("confirm.rated", columns=rated))
    return Answers(
        list(map(canonical, rated)),
        preference_scores(table, rated, "columns", contents.notes),
        rated=True,
    )


def _add_verdict(
    contents: Contents, names: list[str], place: int, measure: Estimate, rated: bool
) -> dict[str, Any]:
    """To win, the proposal must clearly beat every rival, which needs no allowance for many tests.

    To say that it differs from any one of them does.
    """
    rivals = [
        at for at in np.argsort(-measure.values, kind="stable") if at != place and names[at] != NONE
    ]
    if not rivals:
        raise KonomiError("market.one_product")
    identity = np.eye(len(names))
    gaps = measure.of(identity[place] - identity[rivals])
    # When everyone agrees there is no spread, and the chance of that agreement is the test.
    is_unanimous = (gaps.std_error < 1e-12) & (np.abs(gaps.estimate) > 1e-12)
    p_values = np.where(is_unanimous, 0.5**measure.df, gaps.p_value)
    is_beaten = (p_values < SIGNIFICANCE) & (gaps.estimate > 0)
    is_clear = holm(p_values) < SIGNIFICANCE
    is_ahead = is_clear & (gaps.estimate < 0)
    wins, loses = is_beaten.all(), is_ahead.any()
    at = int(is_ahead.argmax() if loses else is_beaten.argmin())

    def amount(value: float) -> Message:
        return (
            say("confirm.rating_gap", gap=value)
            if rated
            else say("confirm.share_gap", gap=100 * value)
        )

    sign = -1 if loses else 1
    low, high = sorted(sign * end[at] for end in (gaps.low, gaps.high))
    facts = {
        "name": names[place],
        "rival": names[rivals[at]],
        "gap": amount(sign * gaps.estimate[at]),
        "low": amount(low),
        "high": amount(high),
    }
    kind = "wins" if wins else "loses" if loses else "unclear"
    if kind == "unclear" and p_values[at] < SIGNIFICANCE:
        kind = "behind"
    elif kind == "unclear" and is_unanimous[at]:
        kind = "unanimous"
    notes = [finding(f"confirm.{kind}", **facts)]
    beaten = [names[own] for own in np.array(rivals)[is_clear & is_beaten]]
    if beaten and not wins:
        notes.append(finding("confirm.beats", name=names[place], rivals=beaten))
    contents.notes[:0] = notes
    numbers = {"lead": gaps.estimate, "low": gaps.low, "high": gaps.high, "p_value": p_values}
    numbers["adjusted_p_value"] = holm(p_values)
    table = pd.DataFrame({"product": [names[n] for n in rivals], **numbers})
    styles = dict.fromkeys(("lead", "low", "high"), "2f" if rated else "1%")
    contents.add_table(
        "leads",
        table,
        View(say("confirm.leads", name=names[place]), place="summary", styles=styles),
    )
    verdict = bool(wins or is_clear.any())
    return {"beats_chance": verdict, "wins": bool(wins), "lead": gaps.estimate[0]}


def _add_ratings(contents: Contents, names: list[str], measure: Estimate) -> None:
    found, title = measure.each(), say("confirm.ratings")
    table = pd.DataFrame(
        {"product": names, "mean": found.estimate, "low": found.low, "high": found.high}
    )
    contents.add_table("ratings", table, View(title, place="summary"))
    series = Series.with_intervals(title, found.estimate, found.low, found.high)
    contents.figures["ratings"] = Bars(title=title, labels=(*names,), series=(series,))


def _add_prediction(
    contents: Contents, predicted: MarketResult, found: pd.DataFrame, place: int, base: float
) -> dict[str, Any]:
    known = predicted.tables["shares"].set_index("product")["share"]
    for name in found["product"]:
        pick(name, known.index, "confirm.not_predicted", "prediction")
    columns = known.index.get_indexer(pd.Index(found["product"]))
    if len(columns) < len(known):
        contents.notes.append(caution("confirm.rescaled", names=list(known.index.delete(columns))))
    draws = predicted.share_draws[:, columns] / predicted.share_draws[:, columns].sum(
        axis=1, keepdims=True
    ).clip(min=1e-300)
    found["predicted_share"] = expected = (
        known.to_numpy()[columns] / known.to_numpy()[columns].sum()
    )
    actual = found["actual_share"].to_numpy()
    middle = (actual[place] + expected[place]) / 2
    variance = draws[:, place].var() + middle * (1 - middle) / base
    p_value = Estimate(actual[[place]] - expected[place], np.array([[variance]])).each().p_value[0]
    kind = (
        "as_predicted"
        if p_value >= SIGNIFICANCE
        else "above"
        if actual[place] > expected[place]
        else "below"
    )
    error = np.abs(actual - expected).mean()
    contents.notes.append(
        finding(f"confirm.{kind}", actual=actual[place], predicted=expected[place], p=p_value)
    )
    contents.notes.append(finding("confirm.error", points=100 * error))
    return {"actual_share": actual[place], "predicted_share": expected[place], "mae": error}
