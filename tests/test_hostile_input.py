"""Whatever the data and the setting, an analysis gives a result or a KonomiError."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import konomi as ko
from konomi.report.html import drawings, page
from tests.test_invariance import ON_TABLES

KEYS = ("respondent", "id", "task", "alternative", "set", "position", "subject", "name", "product")
SECOND_FILES = {
    "simulate": "products",
    "ideal_product": "products",
    "predict": "tasks",
    "place": "products",
    "prefmap": "properties",
    "conjoint": "cards",
}


def answers_of(frame):
    return [own for own in frame if own not in KEYS]


def filled(value):
    return lambda frame: frame.assign(**dict.fromkeys(answers_of(frame), value))


DAMAGE = {
    "no columns": lambda frame: pd.DataFrame(),
    "no rows": lambda frame: frame[:0],
    "one row": lambda frame: frame[:1],
    "two rows": lambda frame: frame[:2],
    "a few rows": lambda frame: frame[:6],
    "one column": lambda frame: frame.iloc[:, -1:],
    "one row, repeated": lambda frame: frame.take([0] * 30).reset_index(drop=True),
    "constant": filled(1),
    "zero": filled(0),
    "missing": filled(np.nan),
    "infinite": filled(np.inf),
}
MAY_NOT_APPLY = {"entropy"}
CELLS = [np.nan, np.inf, -np.inf, 0, 1, -1, 1e300, 1e50, 1e-300, "word"]


def assert_sound(name, data, options, has_infinity):
    with suppress(ko.KonomiError):
        result = getattr(ko, name)(data, **options)
        words = result.summary() + " ".join(map(str, result.notes))
        # Where a column holds categories or IDs, the user's own "inf" is one more name.
        assert not re.search(r"\bnan\b" if has_infinity else r"\b(nan|inf)\b", words, re.I), words
        json.dumps(result.to_dict(), allow_nan=False)
        # A number that is missing needs a sentence that says why.
        missing = [key for key, own in result.stats.items() if own is None]
        assert not missing or result.notes_of("caution") or not set(missing) - MAY_NOT_APPLY, (
            missing
        )
        assert "<h1" in page(result, drawings(result))


def run_damaged(name, cases, damage, has_infinity):
    data, _, options = cases[name]
    if name in ON_TABLES:
        assert_sound(name, damage(data), options, has_infinity)
    if key := SECOND_FILES.get(name):
        assert_sound(name, data, options | {key: damage(pd.read_csv(options[key]))}, has_infinity)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", sorted({*ON_TABLES, *SECOND_FILES}))
def test_a_ruined_table(name, damage, cases):
    run_damaged(name, cases, DAMAGE[damage], damage == "infinite")


@pytest.mark.parametrize("name", sorted({*ON_TABLES, *SECOND_FILES}))
@settings(max_examples=6, phases=["generate"])
@given(
    column=st.integers(0, 99), value=st.sampled_from(CELLS), share=st.sampled_from([0.02, 0.5, 1])
)
def test_a_ruined_column(name, cases, column, value, share):
    def damage(frame):
        own = frame.columns[column % frame.shape[1]]
        hit = np.random.default_rng(column).permutation(len(frame)) < share * len(frame)
        return frame.assign(**{own: frame[own].astype(object).mask(hit, value)})

    run_damaged(name, cases, damage, value in (np.inf, -np.inf))


def test_every_analysis_at_once_from_several_threads(cases, tmp_path):
    def found(name):
        data, _, options = cases[name]
        result = getattr(ko, name)(data, **options)
        return result.to_dict()["tables"], len(
            result.report(tmp_path / f"{name}.html").read_text("utf-8").split("<svg")
        )

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(found, ON_TABLES)) == list(map(found, ON_TABLES))


def test_an_installation_where_nothing_can_be_written(tmp_path):
    """Permissions do not stop root, so a file stands where each cache folder would."""
    package = shutil.copytree(
        Path(ko.__file__).parent, tmp_path / "konomi", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [package, *(own for own in package.rglob("*") if own.is_dir())]:
        (folder / "__pycache__").touch()
    (blocked := tmp_path / "file").touch()
    environment = {
        key: own for key, own in os.environ.items() if not key.startswith(("XDG_", "NUMBA_", "MPL"))
    }
    done = subprocess.run(
        [sys.executable, "-m", "konomi", "logit", "example:catsup", "--out", "report.html"],
        cwd=tmp_path,
        env=environment | {"HOME": str(blocked / "home")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, (tmp_path / "report.html").exists()) == (0, True), done.stderr
    assert not list(tmp_path.rglob("*.nbi"))
