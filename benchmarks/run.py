"""Time Konomi beside its peers: python run.py python benchmarks/run.py [NAME ...]

Each peer gets an environment of its own under benchmarks/.peers, made with micromamba.
Run it on Linux, while nothing else runs.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CATSUP = HERE.parent / "src" / "konomi" / "examples" / "catsup.csv"
PEERS = {  # conda-forge packages, then pip packages
    "lcl-choice": (["python=3.12", "pip"], ["lcl-choice==0.1.46", "pyarrow"]),
    "xlogit": (["python=3.12", "pip"], ["xlogit==0.2.7", "pandas"]),
    "flexmix": (["r-base", "r-flexmix=2.3_20", "r-survival", "r-jsonlite"], []),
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


def compare(name, script, ours, *arguments):
    theirs = peer(name, script, *arguments)
    own = json.loads(output(sys.executable, HERE / "ours.py", ours, *arguments))
    for side, found in ((name, theirs), ("konomi", own)):
        memory = "".join(
            f"  {key} {value:,.0f}" for key, value in found.items() if key.endswith("_mb")
        )
        values = " ".join(f"{value:.3f}" for value in found["log_likelihood"])
        print(f"  {side:<11}{found['seconds']:8.3f} s{memory}  log-likelihood {values}")
    print(f"  {theirs['seconds'] / own['seconds']:.1f} times as fast")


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
    "start-up": start_up,
}

if __name__ == "__main__":
    for benchmark in sys.argv[1:] or BENCHMARKS:
        print(benchmark, flush=True)
        BENCHMARKS[benchmark]()
