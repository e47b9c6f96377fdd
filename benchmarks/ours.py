"""Konomi's side of each benchmark, in a process of its own: NAME ARGUMENTS."""

import json
import statistics
import sys
import time

import pandas as pd
from simulated import long_choices, peak_megabytes

import konomi as ko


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


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
