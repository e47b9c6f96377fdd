"""scikit-learn's non-metric scaling from the classical start, which is not timed: FILE."""

import json
import sys
import time

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
distances, start = cdist(rows, rows), PCA(2).fit_transform(rows)
began = time.perf_counter()
stress = smacof(distances, metric=False, init=start, n_init=1, normalized_stress=True)[1]
print(json.dumps({"seconds": time.perf_counter() - began, "stress": stress}))
