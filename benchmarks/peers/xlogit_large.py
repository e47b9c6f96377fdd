"""xlogit on the simulated choices, with standard errors: TASKS."""

import json
import sys
import time

from simulated import ATTRIBUTES, long_choices, peak_megabytes
from xlogit import MultinomialLogit

data = long_choices(int(sys.argv[1]))
began = time.perf_counter()
model = MultinomialLogit()
model.fit(
    data[ATTRIBUTES], data["chosen"], ATTRIBUTES, data["alternative"], data["task"], verbose=0
)
found = {"seconds": time.perf_counter() - began, "log_likelihood": [model.loglikelihood]}
print(json.dumps({**found, "peak_mb": peak_megabytes()}))
