"""What every analysis must do. A new catalogue entry needs only a line in `cases`."""

import dataclasses
import json
import pickle
import re
import shlex
import shutil
import zipfile
from html import unescape
from importlib.util import find_spec
from pathlib import Path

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
from tests.support import (
    best_worst,
    ideal_ratings,
    images,
    ladders,
    offers,
    people,
    rated_cards,
    segmented,
    stacked_matrices,
)

SAMPLES = Path(__file__).parent / "samples"
STUDY = {"brand": ["a", "b", "c"], "size": ["S", "L"]}
JAPANESE = re.compile("[ぁ-んァ-ン一-龥]")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """For each analysis: its input in memory, the same as a file, and its options."""
    folder, frame = tmp_path_factory.mktemp("inputs"), segmented(60)
    frame.to_csv(folder / "my choices.csv", index=False)
    offers(2, 1).to_csv(folder / "new.csv", index=False)
    sets = best_worst(30)[0]
    sets.to_csv(folder / "sets.csv", index=False)
    fit = ko.logit(frame)
    saved, (cards, rated, _) = (fit, str(fit.save(folder / "fit.konomi"))), rated_cards(20)
    picks = (
        sets.pivot_table("value", "respondent", "item", "max")
        .eq(1)
        .add_prefix("item")
        .reset_index()
    )
    shelf = pd.DataFrame({"brand": ["a", "b"], "price": [2, 3]})
    for name, own in {"cards": cards, "rated": rated, "picks": picks, "shelf": shelf}.items():
        own.to_csv(folder / f"{name}.csv", index=False)
    (folder / "study.toml").write_text(
        "[attributes]\n" + "".join(f"{k} = {v}\n" for k, v in STUDY.items())
    )
    table = frame, str(folder / "my choices.csv")

    def both(name, data):
        data.to_csv(folder / f"{name}.csv", index=False)
        return data, str(folder / f"{name}.csv")

    image, liking = both("image", images()[:120]), both("liking", ideal_ratings(20)[0].round(2))
    space = ko.positioning(image[0])
    mapped = space, str(space.save(folder / "map.konomi"))
    asked, three = both("people", people()), {"columns": "region,sex,taste"}
    store = str(shutil.copy(SAMPLES / "survey_v1.answers", folder))
    (folder / "whole.toml").write_text(
        '[analyses.logit]\ndata = "my choices.csv"\n'
        '[analyses.simulate]\ndata = "logit"\nproducts = "shelf.csv"'
    )
    return {
        "run": (folder / "whole.toml", str(folder / "whole.toml"), {}),
        "export": (Path(store), store, {}),
        "crosstab": (*asked, {"rows": "stars,age", "columns": "sex,region", "weight": "w"}),
        "rake": (*asked, {"margins": "sex=f:1,m:1"}),
        "associations": (*asked, {"target": "buy"}),
        "tree": (*asked, {"target": "buy", **three}),
        "cluster": (*asked, {"columns": "q1:q5", "classes": "2-4"}),
        "latent_structure": (*asked, {"columns": "q*", "classes": "1-2"}),
        "regression": (
            *asked,
            {"target": "spend", "select": "stepwise", "interactions": "sex*region", **three},
        ),
        "logistic_regression": (*asked, {"target": "buy", "baseline": "region=west", **three}),
        "ordinal_regression": (*asked, {"target": "stars", **three}),
        "anova": (*asked, {"target": "spend", **three}),
        "manova": (*asked, {"target": "spend,look", **three}),
        "discriminant": (*asked, {"target": "stars", **three}),
        "quantification_1": (*asked, {"target": "spend", "columns": "region,stars"}),
        "quantification_2": (*asked, {"target": "buy", "columns": "region,stars"}),
        "quantification_3": (*asked, {"columns": "region,stars,buy"}),
        "quantification_4": (*liking, {}),
        "likert": (*asked, {"columns": "q1:q5", "reverse": "q2"}),
        "semantic_differential": (*image, {}),
        "thurstone": (*asked, {"columns": "q1:q5"}),
        "guttman": (*asked, {"columns": "q1:q5", "cut": 3}),
        "laddering": (*both("ladders", ladders()), {}),
        "pca": (*image, {"rotation": "promax", "names": "fun,size", "flip": 2}),
        "factor_analysis": (*image, {"factors": 2}),
        "positioning": (*image, {"axes": "1,3"}),
        "mds": (*liking, {"level": "ordinal", "starts": 2}),
        "indscal": (*both("stacked", stacked_matrices()[0].round(2)), {"starts": 2}),
        "mdpref": (*liking, {}),
        "unfolding": (*liking, {"starts": 1}),
        "correspondence": (*table, {"columns": "brand,chosen,second"}),
        "prefmap": (
            *mapped,
            {
                "properties": both(
                    "means", image[0].groupby("product")[["q1", "q5"]].mean().reset_index()
                )[1]
            },
        ),
        "place": (*mapped, {"products": image[1]}),
        "describe": (*table, {"where": "second=0"}),
        "logit": (*table, {"respondent": "respondent", "interactions": "brand*price"}),
        "latent_class": (*table, {"classes": "1-3", "starts": 5, "cross_validate": 2}),
        "mixed_logit": (*table, {"negative": "price", "holdout": 2}),
        "hierarchical_bayes": (
            *table,
            {"order": "brand=b,a", "covariates": "second", "iterations": 64, "prior_df": 4.5},
        ),
        "maxdiff": (sets, str(folder / "sets.csv"), {"iterations": 64, "holdout": 1}),
        "compare": (*table, {"models": "logit,latent-class", "classes": "2"}),
        "design": (
            STUDY,
            str(folder / "study.toml"),
            {"tasks": 4, "fixed_tasks": 1, "prohibit": "brand=a & size=L"},
        ),
        "check_design": (*table, {"attributes": "brand", "sample_sizes": "50,80"}),
        "conjoint": (
            rated,
            str(folder / "rated.csv"),
            {"cards": str(folder / "cards.csv"), "segments": 2, "scale": "-20-30"},
        ),
        "simulate": (
            *saved,
            {"products": str(folder / "shelf.csv"), "rule": "randomised-first-choice"},
        ),
        "ideal_product": (
            *saved,
            {"products": str(folder / "shelf.csv"), "base_cost": 0.5, "line": 2},
        ),
        "turf": (picks, str(folder / "picks.csv"), {"size": 2}),
        "confirm": (*table, {"choice": "brand", "proposal": "b"}),
        "predict": (*saved, {"tasks": str(folder / "new.csv")}),
    }


@pytest.fixture(scope="module", params=catalogue.ANALYSES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def result(name, cases):
    _, file, options = cases[name]
    return getattr(ko, name)(file, **options)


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
