"""`regression`: what drives a number, and by how much."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import CONSTANT, say
from konomi.core.options import DEFAULT_SEED, Seed, one_of
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.data.predictors import Sample, read_sample, require_number
from konomi.data.scoring import ScoringResult
from konomi.data.table import Table
from konomi.drivers import selection
from konomi.drivers.irregular import curved_variables
from konomi.drivers.linear_model import (
    MOST_BARS,
    MOST_FINDINGS,
    Baseline,
    Columns,
    Interactions,
    Target,
    add_rows,
    coefficient_table,
    effective_rows,
    fit_stats,
    fitted_line,
    if_irregular,
    inflation,
    judged_line,
    plain_terms,
    reference_notes,
    with_factors,
)
from konomi.drivers.terms import Terms, design_of, scatter_of
from konomi.drivers.verdict import Verdict, adjusted, clearest_gap
from konomi.numerics.chance import association_p
from konomi.numerics.inference import SIGNIFICANCE, Estimate

MOST_PER_ROW = 0.7  # coefficients, beyond which a test of them all has little power


@analysis
def regression(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    categorical: Columns = (),
    interactions: Interactions = (),
    baseline: Baseline = (),
    select: Annotated[
        str | None, one_of(selection.STEPWISE, selection.FORWARD, selection.BACKWARD)
    ] = None,
    criterion: Annotated[str, one_of("aic", "bic", "p")] = "aic",
    seed: Seed = DEFAULT_SEED,
) -> ScoringResult:
    """Multiple regression, with each term's share of R²."""
    contents, later = Contents(), Contents()
    sample = read_sample(
        table, [target], with_factors(columns, interactions), categorical, contents.notes
    )
    y, name = require_number(sample), sample.targets[0].name
    terms, x = design_of(
        sample, interactions, baseline, contents.notes, spare=select in (None, selection.BACKWARD)
    )
    candidates, of_candidates = len(terms.spans), None
    stand_ins: dict[str, list[str]] = {}
    if select:
        of_candidates = _judged_before_selection(sample, terms, x)
        terms, stand_ins = _selected(sample, terms, x, select, criterion, later)
        x = terms.matrix([own.values for own in sample.variables])
    fit, found, scorer = fitted_line(sample, terms, x, contents.notes)
    robust = if_irregular(sample, x, fit, contents.notes)
    verdict, tests = judged_line(sample, terms, x, found, robust, candidates)
    if of_candidates is not None:
        verdict, least_p = of_candidates
        tests["adjusted_p_value"] = tests["adjusted_p_value"].clip(tests["term"].map(least_p))
    stats, scatter = (
        fit_stats(sample, x, fit, verdict),
        scatter_of(np.hstack([x, y]), sample.weights),
    )
    coefficients = coefficient_table(terms, found, [(CONSTANT, "")])
    if robust is not None:
        sound = robust.each()
        coefficients = coefficients.assign(
            low=sound.low, high=sound.high, robust_p_value=sound.p_value
        )
    coefficients["standardised"] = np.append(
        fit.values[:-1] * np.sqrt(scatter.diagonal()[:-1] / scatter[-1, -1]), np.nan
    )
    coefficients["vif"] = np.append(inflation(terms, x, sample.weights, contents.notes), np.nan)
    contents.add_table(
        "coefficients", coefficients, View(say("model.coefficients"), place="summary")
    )
    contents.notes += _overall_finding(name, stats, has_terms=bool(terms.columns))
    if terms.columns:
        centred = scatter_of(np.hstack([terms.centred(sample), y]), sample.weights)
        shares, exact = selection.shapley(centred, list(terms.spans.values()), seed)
        drivers = tests.assign(
            r_squared_share=shares, importance=shares / max(shares.sum(), 1e-300)
        ).sort_values("importance", ascending=False, kind="stable", ignore_index=True)
        contents.notes += _driver_findings(
            drivers, verdict, sample, terms, robust or found, stand_ins
        )
        _add_importance(contents, drivers)
        if not exact:
            contents.notes.append(reading("model.sampled_orders"))
    if fit.r_squared < 1 - 1e-12 and (curved := curved_variables(sample, fit.residuals)):
        contents.notes.append(caution("model.curved", names=curved, target=name))
    contents.notes += reference_notes(terms)
    contents.extend(later)
    add_rows(contents, sample, fit)
    return ScoringResult(
        title=say("model.regression_title", target=name),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )


def _selected(
    sample: Sample, terms: Terms, x: Floats, how: str, criterion: str, contents: Contents
) -> tuple[Terms, dict[str, list[str]]]:
    """The chosen terms; and for each, the dropped ones that would have done as well."""
    scatter = scatter_of(np.column_stack([x, sample.targets[0].values]), sample.weights)
    rows = effective_rows(sample, x)
    chosen, steps = selection.selected(scatter, terms.spans, rows, how, criterion)
    steps["term"] = list(map(terms.name, steps["term"]))
    contents.add_table("steps", steps, View(say("model.steps")))
    if dropped := [terms.name(term) for term in terms.spans if term not in chosen]:
        criterion = criterion if criterion == "p" else criterion.upper()
        contents.notes.append(finding("model.dropped", names=dropped, criterion=criterion))
    contents.notes.append(caution("model.after_selection"))
    stand_ins = selection.stand_ins(scatter, terms.spans, chosen, rows)
    return terms.only(chosen), {
        terms.name(term): list(map(terms.name, others)) for term, others in stand_ins.items()
    }


def _judged_before_selection(
    sample: Sample, terms: Terms, x: Floats
) -> tuple[Verdict, dict[str, float]]:
    """Selection finds a model in any noise, so the verdict is on all the candidates.

    If they are too many to fit together, each is tested alone. That adjusted p-value is then
    the least that it may have in the chosen model.
    """
    names = list(map(terms.name, terms.spans))
    if x.shape[1] <= MOST_PER_ROW * effective_rows(sample, x):
        fit, estimate, _ = fitted_line(sample, terms, x, [])
        robust = if_irregular(sample, x, fit, [])
        return judged_line(sample, terms, x, estimate, robust)[0], dict.fromkeys(names, 0.0)
    alone = adjusted(
        association_p(x[:, span], sample.targets[0].values, sample.weights, sample.people)
        for span in terms.spans.values()
    )
    return Verdict.of(alone.min(), ()), dict(zip(names, alone, strict=True))


def _overall_finding(target: str, stats: Mapping[str, Any], has_terms: bool) -> list[Note]:
    if not stats["beats_chance"]:
        return [finding("model.explains_nothing", target=target, p=stats["p_value"])]
    if stats["p_value"] >= SIGNIFICANCE or not has_terms:
        return []  # one driver stands out, and its own sentence leads
    share, adjusted_share = stats["r_squared"], stats["adjusted_r_squared"]
    return [finding("model.explains", target=target, share=share, adjusted=adjusted_share)]


def _driver_findings(
    drivers: pd.DataFrame,
    verdict: Verdict,
    sample: Sample,
    terms: Terms,
    estimate: Estimate,
    stand_ins: Mapping[str, list[str]],
) -> list[Note]:
    is_clear, by_name = verdict.clear(drivers), {terms.name(term): term for term in terms.spans}
    target, notes = sample.targets[0].name, []
    for driver in drivers[is_clear][:MOST_FINDINGS].to_dict("records"):
        term = by_name[driver["term"]]
        facts = {"name": driver["term"], "share": driver["importance"], "target": target}
        if others := stand_ins.get(driver["term"]):
            notes.append(finding("model.doubtful_driver", others=others, **facts))
        elif len(term) > 1:
            notes.append(finding("model.interaction_driver", **facts))
        elif driver["term"] not in plain_terms(terms):
            notes.append(finding("model.crossed_driver", **facts))
        elif not terms.predictors[term[0]].levels:
            slope = estimate.of(np.eye(len(estimate.values))[terms.spans[term][0]])
            ends = {"low": slope.low, "high": slope.high}
            notes.append(finding("model.number_driver", estimate=slope.estimate, **ends, **facts))
        elif pair := clearest_gap(sample, terms, term, estimate):
            gap = pair.gap.estimate
            high, low = (pair.level, pair.base) if gap > 0 else (pair.base, pair.level)
            notes.append(
                finding("model.category_driver", high=high, low=low, gap=abs(gap), **facts)
            )
        else:
            notes.append(finding("model.no_pair_driver", **facts))
    if verdict.beats_chance and not is_clear.all():
        notes.append(finding("model.unclear", names=list(drivers["term"][~is_clear])))
    return notes


def _add_importance(contents: Contents, drivers: pd.DataFrame) -> None:
    title, caption, top = (
        say("model.importance"),
        say("model.importance_caption"),
        drivers[:MOST_BARS],
    )
    contents.add_table("importance", drivers, View(title, caption, "summary"))
    contents.figures["importance"] = Bars(
        title=title,
        caption=caption,
        labels=(*top["term"],),
        series=(Series(title, values_of(top["importance"])),),
        style="0%",
    )
