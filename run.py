"""Run a command in Konomi's own environment, setting that up first if need be.

    python run.py konomi latent-class example:catsup --out segments.html
    python run.py pytest

It needs only Python 3.11 to 3.13 with pip, and installs the versions in constraints.txt into .venv.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {
    "pytest": "test",
    "python": "test",
    "ruff": "lint",
    "mypy": "lint",
    "lint-imports": "lint",
}


def set_up(extra):
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = HOME / f"{extra or 'konomi'}-{hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {HOME}. This happens once.", file=sys.stderr, flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(HOME, with_pip=True, clear=True, symlinks=os.name != "nt")
    install = ["install", "--quiet", "-c", "constraints.txt", "-e", f".[{extra}]" if extra else "."]
    if subprocess.call([PROGRAMS / "python", "-m", "pip", *install], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    done.touch()


def main(name=None, *arguments):
    if name is None:
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit("Konomi needs Python 3.11, 3.12 or 3.13.")
    set_up(EXTRAS.get(name))
    program = shutil.which(name, path=PROGRAMS) or sys.exit(f"There is no command {name!r}.")
    if os.name == "nt":
        sys.exit(subprocess.call([program, *arguments]))
    os.execv(program, [program, *arguments])  # so that Ctrl-C goes to the command alone


if __name__ == "__main__":
    main(*sys.argv[1:])
