import io
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation
from pptx.util import Inches

import konomi as ko
from tests.support import choices, images, offers, people, rated_cards, refused, with_none

HOSTILE = {"a": "=1+1", "b": "<b>x*</b>", "c": "{=2+2}"}


@pytest.fixture(scope="module")
def fit():
    return ko.logit(choices().replace({"brand": HOSTILE}).rename(columns={"price": "=price"}))


def recalculated(path, edits):
    """The simulator's shares from LibreOffice. openpyxl drops every stored result as it saves."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    book = openpyxl.load_workbook(path)
    for place, text in edits.items():
        book["Simulator"][place] = text
        book["Simulator"][place].data_type = "s"
    book.save(path)
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    subprocess.run(
        [
            "soffice",
            profile,
            "--headless",
            "--convert-to",
            "xlsx",
            "--outdir",
            path.parent / "out",
            path,
        ],
        check=True,
        capture_output=True,
    )
    return shares_in(path.parent / "out" / path.name)


def shares_in(path):
    rows = openpyxl.load_workbook(path, data_only=True, read_only=False)["Simulator"].iter_rows(
        min_row=5, values_only=True
    )
    return [row[1] for row in rows if row[2] == "yes"]


@pytest.mark.parametrize("rule", ["first-choice", "share-of-preference"])
def test_recalculated_shares_equal_python_s(rule, tmp_path):
    model = ko.latent_class(
        with_none(offers(80, 8)).replace({"brand": HOSTILE}),
        interactions="brand*price",
        classes=3,
        starts=3,
    )
    shelf = pd.DataFrame(
        {
            "brand": ["=1+1", "<b>x*</b>", "<b>x*</b>"],
            "price": [2, 2.5, 3],
            "availability": [1, 0.6, 0.9],
        }
    )

    def expected(products):
        return pytest.approx(
            list(ko.simulate(model, products=products, rule=rule).tables["shares"]["share"]),
            abs=1e-7,
        )

    path = ko.simulate(model, products=shelf, rule=rule).report(tmp_path / "market.xlsx")
    assert shares_in(path) == expected(shelf)
    changed = shelf.assign(brand=["{=2+2}", *shelf["brand"][1:]], price=[2, 2.5, 2.5])
    assert recalculated(path, {"D5": "{=2+2}", "E7": "2.5", "C8": "yes"}) == expected(
        pd.concat([changed, shelf[:1]])
    )


def test_a_conjoint_fit_s_simulator_recalculates_to_its_stored_shares(tmp_path):
    cards, ratings, _ = rated_cards()
    path = ko.conjoint(ratings.round(), cards=cards).report(tmp_path / "fit.xlsx")
    assert shares_in(path) == pytest.approx(recalculated(path, {}))


def test_numbers_are_numbers_and_text_is_text(fit, tmp_path):
    book = openpyxl.load_workbook(fit.report(tmp_path / "r.xlsx"))
    rows = list(book["Part-worths"].iter_rows(min_row=5, values_only=True))
    assert [row[2] for row in rows] == pytest.approx(list(fit.tables["part_worths"]["part_worth"]))
    assert set(HOSTILE.values()) <= {row[1] for row in rows}
    formulas = {
        sheet.title
        for sheet in book
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "f"
    }
    assert all(title.startswith("Simulator") for title in formulas)
    assert {cell.data_type for row in book["Simulator"]["D5:E9"] for cell in row} == {"s"}
    assert sum(len(sheet._charts) for sheet in book) == len(fit.figures) + 1


def test_a_banner_keeps_its_marks_in_the_format(tmp_path):
    sheet = openpyxl.load_workbook(
        ko.crosstab(people(), rows="buy", columns="region").report(tmp_path / "r.xlsx")
    )["Answers by group"]
    assert [cell.value for cell in sheet[4]][:6] == [
        "Variable",
        "Level",
        "All",
        "east",
        "north",
        "west",
    ]
    assert sheet["F6"].value == pytest.approx(
        (people().query("region == 'west'")["buy"] == "yes").mean()
    )
    assert "▲" in sheet["F6"].number_format


def charts_of(path):
    return [
        (slide.shapes.title.text, shape.chart)
        for slide in Presentation(path).slides
        for shape in slide.shapes
        if shape.has_chart
    ]


def test_slides_are_headed_by_findings_over_editable_charts(fit, tmp_path):
    (title, importance), (_, worths) = charts_of(fit.report(tmp_path / "r.pptx", lang="ja"))
    assert title == fit.notes[0].render("ja")
    assert list(importance.series[0].values) == pytest.approx(
        list(fit.figures["importance"].series[0].values)
    )
    assert "brand: =1+1" in list(worths.plots[0].categories)
    behind = openpyxl.load_workbook(
        io.BytesIO(importance.part.chart_workbook.xlsx_part.blob)
    ).active
    assert {cell.value: cell.data_type for cell in behind["A"]}["=price"] == "s"


def test_a_map_keeps_one_scale_on_a_slide(tmp_path):
    slide = Presentation(ko.positioning(images()).report(tmp_path / "r.pptx")).slides[2]
    frame = next(shape for shape in slide.shapes if shape.has_chart)
    parts = [
        float(frame.chart._chartSpace.xpath(f"//c:plotArea/c:layout//c:{side}/@val")[0])
        for side in "wh"
    ]
    spans = [
        axis.maximum_scale - axis.minimum_scale
        for axis in (frame.chart.category_axis, frame.chart.value_axis)
    ]
    assert np.divide(*np.multiply(parts, [frame.width, frame.height]) / spans) == pytest.approx(1)


def test_a_template_gives_the_design_and_none_of_its_slides(fit, tmp_path):
    own, buffer = Presentation(), io.BytesIO()
    own.slide_width = Inches(11)
    own.slides.add_slide(own.slide_layouts[0]).shapes.title.text = "confidential"
    own.save(buffer)
    with zipfile.ZipFile(buffer) as given, zipfile.ZipFile(tmp_path / "ours.potx", "w") as template:
        for name in given.namelist():
            template.writestr(
                name, given.read(name).replace(b"presentation.main", b"template.main")
            )
    path = fit.report(tmp_path / "r.pptx", template=tmp_path / "ours.potx")
    with zipfile.ZipFile(path) as made:
        assert not any(b"confidential" in made.read(name) for name in made.namelist())
    assert Presentation(path).slide_width == Inches(11)
    with refused("overwrite"):
        fit.report(path, template=path)
    with refused("not a PowerPoint"):
        fit.report(path, template=fit.report(tmp_path / "r.xlsx"))
