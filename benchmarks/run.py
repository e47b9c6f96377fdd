"""Time Konomi beside its peers: python run.py python benchmarks/run.py [NAME ...]

Each peer gets an environment of its own under benchmarks/.peers, made with micromamba.
Run it on Linux, while nothing else runs.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import simulated

HERE = Path(__file__).resolve().parent
CATSUP = HERE.parent / "src" / "konomi" / "examples" / "catsup.csv"
# Public data that Konomi may not ship: camera, cruise and electricity.
CHOICE_DATA = Path(os.environ.get("KONOMI_DATA", HERE.parents[1] / "shared" / "data")) / "choice"
PEERS = {  # conda-forge packages, then pip packages
    "lcl-choice": (["python=3.12", "pip"], ["lcl-choice==0.1.46", "pyarrow"]),
    "xlogit": (["python=3.12", "pip"], ["xlogit==0.2.7", "pandas"]),
    "flexmix": (["r-base", "r-flexmix=2.3_20", "r-survival", "r-jsonlite"], []),
    "bayesm": (["r-base", "r-bayesm=3.1_7", "r-posterior", "r-jsonlite"], []),
    "AlgDesign": (["r-base", "r-algdesign", "r-jsonlite"], []),
    "vegan": (["r-base", "r-vegan", "r-jsonlite"], []),
    "factanal": (["r-base", "r-jsonlite"], []),
    "rpart": (["r-base", "r-rpart", "r-jsonlite"], []),
    "StepMix": (["python=3.12", "pip"], ["stepmix"]),
    "sklearn": (["python=3.12", "pip"], ["scikit-learn"]),
    "partworth": (["python=3.12", "pip"], ["partworth[nutpie]==0.0.1"]),
}
# Every side gets the BLAS kernel that suits the processor.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")
}
ENVIRONMENT["PYTHONPATH"] = str(HERE)


def output(*command):
    words = [str(word) for word in command]
    return subprocess.run(
        words, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def peer(name, script, *arguments):
    home, (conda, pip) = HERE / ".peers" / name, PEERS[name]
    if not (home / "ready").exists():
        output("micromamba", "create", "-y", "-q", "-p", home, "-c", "conda-forge", *conda)
        if pip:
            output(home / "bin" / "python", "-m", "pip", "install", "-q", *pip)
        (home / "ready").touch()
    program = home / "bin" / ("Rscript" if script.endswith(".R") else "python")
    return json.loads(output(program, HERE / "peers" / script, *arguments).splitlines()[-1])


def ours(name, *arguments):
    return json.loads(output(sys.executable, HERE / "ours.py", name, *arguments))


def compare(name, script, own_name, *arguments):
    """A sampler's time counts for each effective draw."""
    costs = []
    for side, found in (
        (name, peer(name, script, *arguments)),
        ("konomi", ours(own_name, *arguments)),
    ):
        seconds = found.pop("seconds")
        figures = (
            f"  {key} " + " ".join(f"{number:,.7g}" for number in np.ravel(value))
            for key, value in found.items()
        )
        print(f"  {side:<11}{seconds:8.3f} s{''.join(figures)}", flush=True)
        costs.append(seconds / found.get("ess", 1))
    print(f"  {costs[0] / costs[1]:.1f} times as fast")


def on_file(data, name, script, own_name):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder) / "data.csv", index=False)
        compare(name, script, own_name, Path(folder) / "data.csv")


def scaling():
    for people in (200, 2000, 20_000):
        found = ours("iteration_times", people)
        print(
            f"  {people:>6} respondents: " + ", ".join(f"{k} {v:.2f} ms" for k, v in found.items())
        )


def start_up():
    commands = {
        "imports": [sys.executable, "-c", "import pandas, scipy.optimize, numba"],
        "konomi": [Path(sys.executable).with_name("konomi"), "logit", CATSUP, "--respondent", "id"],
    }
    times = {name: [] for name in commands}
    for _ in range(16):  # in turn, so that a slow moment hits both
        for name, command in commands.items():
            began = time.perf_counter()
            output(*command)
            times[name].append(time.perf_counter() - began)
    imports, konomi = (statistics.median(found[1:]) for found in times.values())
    print(f"  imports {imports:.3f} s, konomi {konomi:.3f} s: {konomi / imports:.2f} times as long")


BENCHMARKS = {
    "latent-class": lambda: compare(
        "lcl-choice", "lcl_catsup.py", "latent_class", CATSUP, 4, 10, 9
    ),
    "sweep": lambda: compare("flexmix", "flexmix_catsup.R", "sweep", CATSUP),
    "large-logit": lambda: compare("xlogit", "xlogit_large.py", "large_logit", 1_000_000),
    "mixed-logit": lambda: compare("xlogit", "xlogit_electricity.py", "mixed_logit", CHOICE_DATA),
    "bayesm": lambda: compare("bayesm", "bayesm_choices.R", "bayes", CHOICE_DATA, "camera"),
    "bayesm-cruise": lambda: compare("bayesm", "bayesm_choices.R", "bayes", CHOICE_DATA, "cruise"),
    "partworth": lambda: compare(
        "partworth", "partworth_camera.py", "bayes", CHOICE_DATA, "camera"
    ),
    "scaling": scaling,
    "d-optimal": lambda: [
        compare("AlgDesign", "algdesign.R", "d_optimal", levels, cards)
        for levels, cards in (
            ("2,3,3,4,4,5,5,6", 30),
            ("3,3,3,4,4,4,5,5", 32),
            ("2,3,4,5,6,7,7", 36),
        )
    ],
    "choice-design": lambda: print(" ", ours("choice_design")),
    "product-search": lambda: print(" ", ours("product_search")),
    "mds": lambda: [
        on_file(simulated.objects(), *side, "mds")
        for side in (("vegan", "vegan_mds.R"), ("sklearn", "sklearn_mds.py"))
    ],
    "factors": lambda: on_file(simulated.items(), "factanal", "factanal.R", "factor_fit"),
    "large-maps": lambda: print(" ", ours("large_maps")),
    "tree": lambda: on_file(simulated.buyers(), "rpart", "rpart_tree.R", "tree"),
    "latent-structure": lambda: on_file(
        simulated.typed_answers(), "StepMix", "stepmix_classes.py", "latent_structure"
    ),
    "banner": lambda: print(" ", ours("banner")),
    "respondents": lambda: [
        print(" ", output(sys.executable, HERE / "respondents.py", pause)) for pause in (0, 3)
    ],
    "reading": lambda: print(
        " ", ours("reading", "a.csv", 100_000), ours("reading", "a.xlsx", 5000)
    ),
    "start-up": start_up,
}

if __name__ == "__main__":
    for benchmark in sys.argv[1:] or BENCHMARKS:
        print(benchmark, flush=True)
        BENCHMARKS[benchmark]()
