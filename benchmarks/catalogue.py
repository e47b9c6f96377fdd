"""Every analysis, through every interface, at three sizes, report included.

    python run.py python benchmarks/catalogue.py [--people 30] [--through python] [NAME ...]

It prints a Markdown table. Inputs are simulated afresh, with `--seed` or a random one.
"""

import argparse
import http.client
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil

KONOMI = str(Path(sys.executable).with_name("konomi"))
DRAWING = []
IN_PYTHON = """
import json, sys, time
import konomi as ko
from konomi.report import drawing
name, file, options = json.loads(sys.argv[1])
analysis = getattr(ko, name)
began = time.perf_counter()
result = analysis(file, **options)
fitted = time.perf_counter()
result.report("report.html")
print(json.dumps([fitted - began, time.perf_counter() - fitted]))
"""


def measured(command, folder, **environment):
    """A command's output, seconds and peak megabytes."""
    began = time.perf_counter()
    # Sampled, since getrusage would report this process's peak as its child's.
    with (
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdout=(log := tempfile.TemporaryFile("w+")),
            stderr=log,
        ) as process,
        log,
    ):
        peak = 0
        while process.poll() is None:
            peak = max(peak, high_water(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        log.seek(0)
        if process.returncode:
            raise RuntimeError(log.read()[-600:])
        return log.read(), seconds, peak


def high_water(pid):
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 977
    return 0


def through_python(name, file, options, folder):
    output, _, peak = measured(
        [sys.executable, "-c", IN_PYTHON, json.dumps([name, file, options])], folder
    )
    fit, report = json.loads(output.splitlines()[-1])
    DRAWING.append(report)
    return f"{fit + report:.1f}", peak


def through_command(name, file, options, folder, **environment):
    words = [
        f"--no-{key}" if value is False else f"--{key}={value}" for key, value in options.items()
    ]
    _, seconds, peak = measured(
        [KONOMI, name.replace("_", "-"), file, *words, "--out", "report.html"],
        folder,
        **environment,
    )
    return f"{seconds:.1f}", peak


class Workbench:
    """From the click on Analyse until the report has arrived."""

    def __init__(self, stack, folder):
        command = [KONOMI, "app", "--folder", folder, "--no-browser"]
        self.server = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(self.server.terminate)
        lines = (
            re.search(r"http://([\d.]+:(\d+))/\?token=([\w-]+)", own) for own in self.server.stdout
        )
        self.host, port, token = next(filter(None, lines)).groups()
        self.headers = {
            "Cookie": f"konomi_app_{port}={token}",
            "Origin": f"http://{self.host}",
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def ask(self, path, form=None):
        connection = http.client.HTTPConnection(self.host)
        connection.request(
            "GET" if form is None else "POST", path, form and urlencode(form), self.headers
        )
        response = connection.getresponse()
        return response.getheader("Location") or response.read()

    def __call__(self, name, file, options, folder):
        page = f"/analyse/{name}?source=files/{file}"
        self.ask(page)
        server = psutil.Process(self.server.pid)
        while any(own.cpu_percent(0.1) for own in server.children()):  # the form is being filled in
            pass
        form = {
            key: f"files/{own}" if (folder / str(own)).is_file() else own
            for key, own in options.items()
        }
        began, peak, jobs = time.perf_counter(), 0, server.children()
        run = self.ask(page, {**form, "sent": 1})
        while (state := json.loads(self.ask(f"{run}/state"))["state"]) == "running":
            peak = max([peak, *(high_water(own.pid) for own in jobs)])
            time.sleep(0.05)
        assert state == "done", state
        self.ask(f"{run}/report.html?inline")
        return f"{time.perf_counter() - began:.1f}", peak


def main():
    from inputs import CASES, Study

    from konomi.catalogue import ANALYSES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(ANALYSES))
    parser.add_argument("--people", default="30,1000,10000")
    parser.add_argument("--through", default="python,command,workbench,first")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    given = parser.parse_args()
    sizes, ways = list(map(int, given.people.split(","))), given.through.split(",")
    with ExitStack() as stack:
        root, studies = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for people in sizes:
            (folder := root / str(people) / "files").mkdir(parents=True)
            runners = {
                "python": through_python,
                "command": through_command,
                "workbench": "workbench" in ways and Workbench(stack, folder.parent),
            }
            studies.append(
                (
                    Study(folder, people, given.seed),
                    [runners[own] for own in ways if own in runners],
                )
            )
        heads = [head for people in sizes for head in (f"{people:,}", "MB")]
        heads += ["first run"] * ("first" in ways)
        print(
            f"Seed {given.seed}\n\n| analysis | {' | '.join(heads)} |\n|---{'|--:' * len(heads)}|"
        )
        for name in given.names:
            cells, small = [], studies[0][0]
            with suppress(RuntimeError):  # compiles it, if need be
                through_command(name, *CASES[name](small), small.folder)
            for study, runners in studies:
                try:
                    found = [own(name, *CASES[name](study), study.folder) for own in runners]
                    cells += [
                        " / ".join(text for text, _ in found),
                        f"{max(peak for _, peak in found):,.0f}",
                    ]
                except RuntimeError as error:
                    print(name, study.people, error, file=sys.stderr)
                    cells += ["refused", ""]
            if "first" in ways:
                with tempfile.TemporaryDirectory() as empty, suppress(RuntimeError):
                    cells.append(
                        through_command(
                            name,
                            *CASES[name](small),
                            small.folder,
                            NUMBA_CACHE_DIR=empty,
                            MPLCONFIGDIR=empty,
                        )[0]
                    )
            print(f"| `{name.replace('_', '-')}` | {' | '.join(cells)} |", flush=True)
        print(f"\nThe longest report took {max(DRAWING, default=0):.1f} s to draw.")


if __name__ == "__main__":
    main()
