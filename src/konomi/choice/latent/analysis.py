"""`latent_class`: which segments exist, and what each one wants."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.special import entr

from konomi.choice.covariates import read_covariates
from konomi.choice.findings import range_notes
from konomi.choice.holdout import judge
from konomi.choice.latent.criterion import adjusted_bic, credited
from konomi.choice.latent.result import ClassFits, LatentClassResult
from konomi.choice.latent.search import Maximum, Search
from konomi.choice.latent.solution import LevelTallies, solution_of
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import LogitFit, fit_logit
from konomi.choice.part_worths import PartWorths
from konomi.choice.profiles import profile_variables
from konomi.choice.read import Choices
from konomi.choice.result import model_fields
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, RANGE, Jobs, Scheduler, Seed, whole_number
from konomi.core.parallel import apart
from konomi.core.progress import progress
from konomi.core.result import Note, caution, reading
from konomi.numerics.inference import information_criteria
from konomi.numerics.starts import FIRST_STARTS

DEFAULT_CLASSES = range(1, 11)
MOST_CLASSES, MOST_PARAMETERS = 30, 2500
RESPONDENTS_A_CLASS, CHOICES_A_PARAMETER = 3, 2


@analysis
def latent_class(
    data: Choices,
    *,
    classes: Annotated[Sequence[int], RANGE] = (),
    starts: Annotated[int | None, whole_number(1, 10_000)] = None,
    select: Annotated[int | None, whole_number(1, MOST_CLASSES)] = None,
    covariates: Annotated[Sequence[str], COLUMNS] = (),
    profile: Annotated[Sequence[str], COLUMNS] = (),
    cross_validate: Annotated[int | None, whole_number(2, 20)] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> LatentClassResult:
    """Fit a latent class logit for each number of classes, and report the one with the best BIC."""
    notes = range_notes(data.coding)
    drivers, standardised = read_covariates(data, covariates)
    variables = profile_variables(data, profile)
    likelihood = Likelihood.of(data).with_covariates(standardised)
    search = Search(likelihood, fit_logit(likelihood, data.coding), standardised, starts, seed)
    counts = _bearable(classes, search, notes)
    if select is not None and select not in counts:
        raise KonomiError("latent.not_fitted", "select", classes=select, fitted=counts)
    if (cross_validate or 0) > len(data.people):
        raise KonomiError("latent.many_folds", "cross_validate", people=len(data.people))

    folds = cross_validate or 0
    with progress(say("latent.working"), sum(counts) * (1 + folds)) as advance:
        search = replace(search, advance=advance)
        maxima = search.maxima(counts)
        pairs = list(product(counts, range(folds)))
        held_out = apart(lambda pair: search.held_out(*pair, folds), pairs)

    tallies = data.parts.made(partial(LevelTallies.of, PartWorths.of(data.coding)))
    solutions = {found.mixture.classes: solution_of(found, data, tallies) for found in maxima}
    selection = pd.DataFrame(
        [
            _criteria(found, solutions[found.mixture.classes].posteriors, search.pooled, data)
            for found in maxima
        ]
    )
    if folds:
        selection.insert(8, "cv_log_likelihood", np.reshape(held_out, (-1, folds)).sum(axis=1))
    selection["recommended"] = selection.index == selection["adjusted_bic"].idxmin()
    if np.allclose(selection["adjusted_bic"], selection["bic"], rtol=1e-12):
        del selection["adjusted_bic"]
    else:
        notes.append(reading("latent.adjusted"))
    if likelihood.stages == len(data.people) and counts != [1]:
        notes.append(caution("latent.one_task_each"))
    notes.append(reading("latent.sandwich" if data.people.weighted else "latent.errors"))
    if starts is None:
        notes.append(reading("latent.starts", first=FIRST_STARTS))

    holdouts = {n: judge(data, own.own_tastes) for n, own in solutions.items() if data.has_holdout}
    if holdouts:
        selection["holdout_hit_rate"] = [own.mean("hits") for own in holdouts.values()]
    fits = ClassFits(
        solutions=solutions,
        holdouts=holdouts,
        selection=selection,
        covariates=drivers,
        ids=pd.DataFrame({"respondent": data.people.ids}),
        weights=data.people.weights,
        variables=variables,
        counts=data.counts,
        notes=(*data.notes, *notes),
        one_class=adjusted_bic(search.pooled.at.log_likelihood, likelihood.size, data),
    )
    fields = fits.result_fields(data.coding, select or fits.recommended)
    return LatentClassResult(**fields, **model_fields(data), fits=fits)


def _bearable(wanted: Sequence[int], search: Search, notes: list[Note]) -> list[int]:
    people, choices = len(search.likelihood.weights), search.likelihood.stages
    most_parameters = min(choices / CHOICES_A_PARAMETER, MOST_PARAMETERS)
    most = max(
        count
        for count in range(1, MOST_CLASSES + 1)
        if count == 1
        or (
            count * RESPONDENTS_A_CLASS <= people
            and search.mixture(count).parameters <= most_parameters
        )
    )
    facts = {"most": most, "people": people, "choices": choices, "size": search.likelihood.size}
    if max(wanted, default=0) > most:
        limits = say(
            "latent.limits",
            per_class=RESPONDENTS_A_CLASS,
            per_parameter=CHOICES_A_PARAMETER,
            classes=MOST_CLASSES,
            parameters=MOST_PARAMETERS,
        )
        raise KonomiError(
            "latent.too_many_classes", "classes", wanted=max(wanted), limits=limits, **facts
        )
    if not wanted and most < max(DEFAULT_CLASSES):
        notes.append(caution("latent.fewer_classes", **facts))
    return list(wanted or DEFAULT_CLASSES[:most])


def _criteria(
    found: Maximum, posteriors: Floats, pooled: LogitFit, data: Choices
) -> dict[str, float]:
    mixture, best = found.mixture, found.best
    doubt = data.people.weights @ entr(posteriors).sum(axis=1) / len(data.people)
    criteria = information_criteria(best.value, mixture.parameters, data.counts)
    return {
        "classes": mixture.classes,
        "log_likelihood": best.value,
        "parameters": mixture.parameters,
        **{name: criteria.pop(name) for name in ("aic", "bic", "caic")},
        "adjusted_bic": adjusted_bic(credited(found, pooled), mixture.parameters, data),
        "entropy": 1 - doubt / np.log(mixture.classes) if mixture.classes > 1 else np.nan,
        **criteria,
        "starts": best.starts,
        "reached_best": best.reached,
        "converged": found.converged,
    }
