"""xlogit on electricity, with six normal coefficients, 600 draws and standard errors: FOLDER."""

import json
import sys
import time

import pandas as pd
from simulated import peak_megabytes
from xlogit import MixedLogit

NAMES = ["pf", "cl", "loc", "wk", "tod", "seas"]
wide = pd.read_csv(f"{sys.argv[1]}/electricity.csv").rename_axis("task").reset_index()
data = pd.wide_to_long(wide, NAMES, "task", "alt").sort_index().reset_index()
began, model = time.perf_counter(), MixedLogit()
model.fit(
    data[NAMES],
    data["choice"] == data["alt"],
    NAMES,
    data["alt"],
    data["task"],
    dict.fromkeys(NAMES, "n"),
    panels=data["id"],
    n_draws=600,
    verbose=0,
)
found = {"seconds": time.perf_counter() - began, "log_likelihood": model.loglikelihood}
print(json.dumps({**found, "peak_mb": peak_megabytes()}))
