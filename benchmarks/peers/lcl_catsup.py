"""lcl-choice on catsup: FILE CLASSES STARTS REPEATS. The first fit compiles and is not counted."""

import json
import statistics
import sys
import time

import lcl
import pandas as pd

file, classes, starts, repeats = sys.argv[1], *map(int, sys.argv[2:])
wide = pd.read_csv(file).rename_axis("task").reset_index()
long = pd.wide_to_long(wide, ["disp", "feat", "price"], "task", "brand", sep=".", suffix=r"\w+")
long = long.reset_index().sort_values(["task", "brand"])
long["chosen"] = long["choice"] == long["brand"]
brands = ["heinz28", "heinz32", "heinz41"]
for brand in brands:
    long[brand] = (long["brand"] == brand).astype(float)
spec = lcl.LCLSpec(
    ids=lcl.ChoiceIds(alt="brand", case="task", panel="id", choice="chosen"),
    utility_formula="chosen ~ " + " + ".join(["disp", "feat", "price", *brands]),
    classes=classes,
)
options = lcl.Options(fit=lcl.FitOptions(seed=1, starts=starts))

times = []
for _ in range(repeats + 1):
    began = time.perf_counter()
    fit = lcl.fit(long, spec, options=options)
    fit.cov_matrix.block_until_ready()
    times.append(time.perf_counter() - began)
log_likelihood = float(fit.em_res.unconditional_loglik)
print(json.dumps({"seconds": statistics.median(times[1:]), "log_likelihood": [log_likelihood]}))
