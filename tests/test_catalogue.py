"""What every analysis must do."""

import dataclasses
import json
import pickle
import re
import shlex
import zipfile
from html import unescape
from importlib.util import find_spec

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation

import konomi as ko
from konomi import catalogue, cli
from konomi.core.analysis import all_parameters
from konomi.core.messages import area_texts
from konomi.core.options import as_flag
from tests.calibration.simulation import all_checks

JAPANESE = re.compile("[ぁ-んァ-ン一-龥]")
# These count, plan or apply a fitted model. `run` passes on the findings of its steps.
ONLY_DESCRIBE = [
    "describe",
    "codebook",
    "rake",
    "design",
    "check_design",
    "predict",
    "place",
    "export",
    "run",
]


@pytest.fixture(scope="module", params=catalogue.ANALYSES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def result(name, cases):
    _, file, options = cases[name]
    return getattr(ko, name)(file, **options)


def test_whatever_claims_anything_has_a_verdict_and_a_check(name, result):
    claims = name not in ONLY_DESCRIBE
    assert claims == (name in {one.analysis for one in all_checks()})
    assert not claims or isinstance(result.stats["beats_chance"], bool)


def timeless(found):
    return {**found, "stats": {k: v for k, v in found["stats"].items() if k != "seconds"}}


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def assert_identical(ours, theirs):
    assert type(ours) is type(theirs) or isinstance(theirs, np.generic)
    if isinstance(ours, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    elif dataclasses.is_dataclass(ours):
        for field in dataclasses.fields(ours):
            if field.compare:
                assert_identical(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, dict):
        assert list(ours) == list(theirs)
        assert_identical(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_identical(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs)


def test_the_command_line_gives_what_python_gives(name, cases, result, capsys):
    _, file, options = cases[name]
    words = [word for key, value in options.items() for word in (as_flag(key), str(value))]
    assert cli.run([name.replace("_", "-"), file, *words, "--json"]) == 0
    printed = strict_json(capsys.readouterr().out)
    assert list(printed) == ["stats", "tables", "notes"]
    assert timeless(printed) == timeless(result.to_dict())


def test_data_in_memory_gives_the_same_and_is_left_untouched(name, cases, result):
    data, _, options = cases[name]
    before = pickle.loads(pickle.dumps(data))
    found = getattr(ko, name)(data, **options)
    assert_identical(data, before)
    assert_identical(dict(found.tables), dict(result.tables))


def test_it_saves_and_loads_unchanged(result, tmp_path):
    loaded = ko.load(result.save(tmp_path / "saved.konomi"))
    assert_identical(loaded, result)
    assert loaded.summary("ja") == result.summary("ja")
    with zipfile.ZipFile(tmp_path / "saved.konomi") as archive:
        assert strict_json(archive.read("manifest.json"))["version"] == 1
        assert b"konomi." not in archive.read("manifest.json")
        assert {part.rpartition(".")[2] for part in archive.namelist()} <= {
            "json",
            "parquet",
            "npy",
        }


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_it_renders_in_each_language(result, lang, tmp_path):
    page = result.report(tmp_path / "report.html", lang=lang).read_text(encoding="utf-8")
    body = re.sub("<script.*?</script>", "", page.partition("<body>")[2], flags=re.DOTALL)
    sections = [
        s for s in re.findall('<section id="(.*?)"', body) if s not in ("simulator", "materials")
    ]
    middle = [] if result.chapters else ["figures", "tables"]
    assert [s for s in sections if "-" not in s] == ["findings", *middle, "reading"]
    assert (
        body.count("<svg")
        == sum(len(own.figures) for own in (result, *result.chapters.values()))
        > 0
    )
    assert not re.search(r"https?://|\bnan\b|\{\w+(:\S*)?\}", body)
    sentences = [result.summary(lang), *(note.render(lang) for note in result.notes)]
    assert all(bool(JAPANESE.search(text)) == (lang == "ja") for text in [body, *sentences])


def test_it_makes_a_workbook_and_a_deck(result, tmp_path):
    book = openpyxl.load_workbook(result.report(tmp_path / "r.xlsx", lang="ja"), read_only=True)
    assert len(book.sheetnames) > len(result.tables) + len(result.figures)
    book.close()
    deck = Presentation(result.report(tmp_path / "r.pptx"))
    assert len(deck.slides) > len(result.figures) + 1
    for shape in (shape for slide in deck.slides for shape in slide.shapes):
        assert shape.left + shape.width <= deck.slide_width
        assert shape.top + shape.height <= deck.slide_height


def test_the_report_holds_the_calls_that_reproduce_it(result, tmp_path, capsys):
    page = result.report(tmp_path / "report.html").read_text(encoding="utf-8")
    command, python = map(unescape, re.findall(r'<pre id="[a-z]+">(.*?)</pre>', page, re.DOTALL))
    assert cli.run([*shlex.split(command)[1:], "--json"]) == 0
    assert timeless(strict_json(capsys.readouterr().out)) == timeless(result.to_dict())
    again = eval(python.splitlines()[-1], {"ko": ko})
    assert timeless(again.to_dict()) == timeless(result.to_dict())


def test_it_is_frozen_and_knows_where_it_came_from(name, result):
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.stats = {}
    with pytest.raises(TypeError):
        result.stats["rows"] = 0
    assert (result.provenance.analysis, result.provenance.version) == (name, ko.__version__)
    assert len(result.provenance.origin.sha256) == 64
    assert result.notes_of("finding")


def test_every_column_stat_and_option_has_words(name, result):
    columns = {
        c
        for key, table in result.tables.items()
        for c in table
        if c not in result.views[key].headings
    }
    assert columns | set(result.stats) <= set(area_texts("column"))
    assert all(str(own.help(name)) for own in all_parameters(catalogue.ANALYSES[name]).values())
    assert not find_spec(f"konomi.{name}")  # a subpackage would hide the function
    assert list(result.views) == list(result.tables)
