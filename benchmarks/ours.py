"""Konomi's side of each benchmark, in a process of its own: NAME ARGUMENTS."""

import json
import statistics
import sys
import time

import numpy as np
import pandas as pd
from simulated import TASKS_EACH, long_choices, peak_megabytes

import konomi as ko
from konomi.choice.likelihood import Likelihood
from konomi.choice.mixed.simulation import Simulation
from konomi.choice.mixed.specification import specify
from konomi.core.parallel import working


def timed(fit, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = fit()
        times.append(time.perf_counter() - began)
    selection = result.tables.get("selection", {"log_likelihood": [result.stats["log_likelihood"]]})
    return {"seconds": statistics.median(times), "log_likelihood": [*selection["log_likelihood"]]}


def latent_class(file, classes, starts, repeats):
    data = pd.read_csv(file)
    ko.latent_class(data, classes=2)
    return timed(lambda: ko.latent_class(data, classes=classes, starts=starts), int(repeats))


def sweep(file):
    data = pd.read_csv(file)
    ko.latent_class(data, classes=2)
    return timed(lambda: ko.latent_class(data), 3)


def large_logit(tasks):
    ko.logit(long_choices(1000))
    data = long_choices(int(tasks))
    found = timed(lambda: ko.logit(data), 1)
    return {**found, "peak_mb": peak_megabytes(), "input_mb": data.memory_usage().sum() / 1e6}


def mixed_logit(folder):
    data = pd.read_csv(f"{folder}/electricity.csv")
    ko.mixed_logit(data)
    seeds = iter(range(1, 6))
    return {**timed(lambda: ko.mixed_logit(data, seed=next(seeds)), 5), "peak_mb": peak_megabytes()}


def bayes(folder, name):
    """Whole default runs, with the warm-up, the diagnostics and every table."""
    if name == "camera":
        data = ko.read_choices(f"{folder}/camera.csv")
    else:
        data = ko.read_choices(
            f"{folder}/cruise_responses.csv", design=f"{folder}/cruise_design.csv"
        )
    ko.hierarchical_bayes(data, iterations=32)
    runs = [ko.hierarchical_bayes(data, prior="bayesm", seed=seed).stats for seed in range(1, 6)]
    return {
        key: statistics.mean(run[stat] for run in runs)
        for key, stat in (("seconds", "seconds"), ("ess", "min_ess"))
    }


def iteration_times(people):
    """From the difference between a long run and a short one, so that the set-up cancels."""
    data = ko.read_choices(long_choices(int(people) * TASKS_EACH))
    ko.hierarchical_bayes(long_choices(100), iterations=32)
    more = 16 * max(10, 20_000 // int(people))
    short, long = (
        min(
            ko.hierarchical_bayes(data, chains=2, iterations=count).stats["seconds"]
            for _ in range(2)
        )
        for count in (32, 32 + more)
    )
    model = specify(data.coding, (), (), (), False, None, [])
    point, times = np.full(model.parameters, 0.3), []
    with working():
        likelihood = Likelihood.of(data.tasks, data.people.weights)
        simulation = Simulation.of(likelihood, model, point, 512, 1).adapted(point)
        for _ in range(5):
            began = time.perf_counter()
            simulation.at(point)
            times.append(time.perf_counter() - began)
    return {"hierarchical Bayes": 1000 * (long - short) / more, "mixed logit": 1000 * min(times)}


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
