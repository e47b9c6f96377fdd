"""StepMix with four classes, 30 starts and its default tolerance: FILE."""

import json
import sys
import time

import numpy as np
from stepmix.stepmix import StepMix

answers = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
began = time.perf_counter()
model = StepMix(4, measurement="categorical", n_init=30, random_state=1, progress_bar=0).fit(
    answers
)
found = {
    "seconds": time.perf_counter() - began,
    "log_likelihood": model.score(answers) * len(answers),
}
print(json.dumps(found))
