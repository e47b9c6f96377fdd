import base64
import io
import re

import matplotlib
import pandas as pd
import pytest
from fontTools.ttLib import TTFont

import konomi as ko
from tests.support import choices, refused

HOSTILE = {"a": "=1+1", "b": "<script>alert(1)</script>", "c": "$5 or $6 \x1b[2J 髙"}


@pytest.fixture(scope="module")
def fit():
    frame = choices()
    return ko.logit(
        frame.assign(brand=frame["brand"].map(HOSTILE)).rename(columns={"price": "@価格"})
    )


def test_a_folder_holds_everything_and_users_text_stays_text(fit, tmp_path):
    settings = dict(dict.items(matplotlib.rcParams))
    fit.report(tmp_path, lang="ja")
    assert dict(dict.items(matplotlib.rcParams)) == settings
    expected = {"report.html", "result.konomi", *(f"{name}.csv" for name in fit.tables)}
    expected |= {f"{name}.{kind}" for name in fit.figures for kind in ("svg", "png")}
    assert {file.name for file in tmp_path.rglob("*.*")} == expected
    assert ko.load(tmp_path).stats == fit.stats

    table = pd.read_csv(tmp_path / "tables/part_worths.csv", encoding="utf-8-sig")
    assert {"'=1+1", "'@価格"} <= {*table["level"], *table["attribute"]}
    assert list(table["part_worth"]) == pytest.approx(
        list(fit.tables["part_worths"]["part_worth"]), rel=1e-14
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>alert" not in page
    assert "<script" not in fit._repr_html_()
    assert "&lt;script&gt;alert(1)" in page
    assert "\x1b" not in repr(fit)


def test_the_page_carries_a_glyph_for_each_japanese_character(fit, tmp_path):
    page = fit.report(tmp_path / "report.html", lang="ja").read_text(encoding="utf-8")
    font = TTFont(io.BytesIO(base64.b64decode(re.search(r"base64,(.*?)\)", page)[1])))
    assert {"部分効用値" in page, "重要度" in page} == {True}
    assert {ord(character) for character in page if character > "\u3000"} <= set(font.getBestCmap())


def test_a_new_result_clears_the_last_ones_files_but_not_the_users(fit, tmp_path):
    fit.report(tmp_path)
    (tmp_path / "tables/mine.csv").write_text("mine")
    ko.describe(choices()).report(tmp_path)
    assert {file.stem for file in (tmp_path / "tables").iterdir()} == {"columns", "values", "mine"}


def test_an_input_is_never_overwritten(fit, tmp_path):
    path = fit.save(tmp_path / "fit.konomi")
    tasks = pd.DataFrame({"brand": ["=1+1"] * 2, "@価格": [2, 3]})
    with refused("would overwrite an input"):
        ko.predict(path, tasks=tasks).report(path)


def test_an_unknown_language_is_refused(fit, tmp_path):
    with refused("“en”, “ja”"):
        fit.report(tmp_path / "report.html", lang="fr")
