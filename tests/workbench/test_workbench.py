import io
import re
import shutil
import time
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from pptx import Presentation

import konomi as ko
from konomi import catalogue
from konomi.workbench.app import create_app
from konomi.workbench.workspace import Workspace
from tests.cases import SAMPLES
from tests.support import choices, people

OWN = {"Origin": "http://localhost"}


@pytest.fixture
def space(tmp_path):
    with Workspace(tmp_path / "work") as found:
        yield found


@pytest.fixture
def client(space):
    found = create_app(space, "secret").test_client()
    found.get("/?token=secret")
    return found


@pytest.fixture
def page(browser, served, space):
    found, errors = browser.new_page(), []
    found.set_default_timeout(120_000)
    found.on("pageerror", lambda error: errors.append(error))
    found.home = served(create_app(space, "secret"))
    found.goto(f"{found.home}?token=secret")
    yield found
    found.close()
    assert errors == []


def ended(space, name):
    while space.run(name)["state"] == "running":
        time.sleep(0.05)
    return space.run(name)


def test_only_its_owner_gets_in(space, client):
    stranger = create_app(space, "secret").test_client()
    assert [
        stranger.get(path).status_code for path in ("/", "/?token=wrong", "/static/workbench.js")
    ] == [403] * 3
    assert stranger.get("/?token=secret", headers={"Host": "evil.example"}).status_code == 403
    for headers in ({}, {"Origin": "http://localhost:81"}, {"Origin": "null"}):
        assert client.post("/files", data={"pasted": "a"}, headers=headers).status_code == 403
    assert (client.get("/").status_code, space.files()) == (200, [])


def test_it_stays_in_its_own_folder(space, client, tmp_path):
    people().to_csv(outside := tmp_path / "outside.csv")
    for _ in range(2):
        client.post(
            "/files", data={"files": (io.BytesIO(b"a,b\n1,2"), "../../回答.csv")}, headers=OWN
        )
    assert sorted(space.files()) == ["files/回答 (2).csv", "files/回答.csv"]
    assert client.get("/file", query_string={"source": "../outside.csv"}).status_code == 404
    sent = client.post(
        "/analyse/describe?source=files/回答.csv", data={"respondents": str(outside)}, headers=OWN
    )
    assert "There is no file" in sent.text
    study = space.add_file("s.toml", f"[analyses.describe]\ndata = '{outside}'".encode())
    assert (
        "outside the workbench" in ended(space, space.start("run", study, {}, "en"))["error"]["en"]
    )


def test_a_dropped_file_an_error_by_its_field_and_a_restart(page, space, tmp_path):
    people().to_csv(tmp_path / "people.csv", index=False, encoding="utf-16")
    page.set_input_files("[type=file]", tmp_path / "people.csv")
    assert "utf-16" in page.inner_text(".notes")
    page.click("text=What raises the odds of a yes?")
    assert page.input_value("#target") == "buy"
    page.fill("#event", "maybe")
    page.click("#start")
    assert "maybe" in page.inner_text("#field-event .wrong")
    page.fill("#event", "no")
    page.click("#start")
    assert "“buy” being “no”" in page.frame_locator("iframe").locator("h1").inner_text()
    assert (
        page.text_content("#command")
        == "konomi logistic-regression files/people.csv --target buy --event no"
    )
    with Workspace(space.folder) as again:
        assert [run["state"] for run in again.runs()] == ["done", "failed"]


def test_a_long_run_shows_progress_and_can_be_cancelled(page, space):
    source = space.add_file("c.csv", choices(2000).to_csv(index=False).encode())
    page.goto(f"{page.home}runs/{space.start('latent_class', source, {'starts': '10000'}, 'en')}")
    page.wait_for_selector("progress[value]")
    page.click("#cancel")
    page.wait_for_selector("#stopped")
    assert not list(space.folder.glob("runs/*/result.konomi"))


def test_from_attributes_through_the_questionnaire_to_a_deck(page, browser, space, tmp_path):
    page.click("nav >> text=Plan a study")
    page.fill("[name=title]", "Tea")
    page.fill("#attributes", "aroma: mild, roasted\nprice")
    page.click("#start")
    assert "price" in page.inner_text("#field-attributes .wrong")
    page.fill("#attributes", "aroma: mild, roasted, floral\n価格：1,000円、1,500円")
    page.fill("#questions", "Age?: young, old")
    page.click("#start")
    assert page.frame_locator("iframe").locator(".card").first.is_enabled()
    page.click("#to-survey")
    page.click("text=Collect answers")
    address = page.inner_text("#address")
    for _ in range(3):
        visitor = browser.new_page()
        visitor.goto(address)
        while not visitor.locator("[data-ending]").count():
            options = visitor.locator("label")
            liked = options.filter(has_text="roasted")
            if options.count():
                (liked if liked.count() else options).first.click()
            with visitor.expect_navigation():
                visitor.click("button")
        visitor.close()
    page.click("text=Analyse the answers")
    page.click(".tile:has(code:text-is('logit'))")
    page.click("#start")
    with page.expect_download() as download:
        page.click("#get-pptx")
    download.value.save_as(tmp_path / "deck.pptx")
    slides = Presentation(tmp_path / "deck.pptx").slides
    plots = [shape.chart.plots[0] for one in slides for shape in one.shapes if shape.has_chart]
    worths = next(plot for plot in plots if "roasted" in " ".join(plot.categories))
    assert "roasted" in worths.categories[int(np.argmax(worths.series[0].values))]
    assert page.locator(".tile", has_text="What should we build").count() == 1


@pytest.mark.parametrize("name", catalogue.ANALYSES)
def test_every_form_gives_what_python_gives(name, cases, page, space):
    _, file, options = cases[name]
    for own in Path(file).parent.glob("*.*"):
        if own.is_file():
            space.add_file(own.name, own.read_bytes())
    page.goto(f"{page.home}analyse/{name}?source=files/{Path(file).name}")
    page.click("summary")
    page.eval_on_selector_all(":checked", "boxes => boxes.forEach(box => { box.checked = false; })")
    for key, value in options.items():
        field = page.locator(f"#field-{key}")
        if field.locator("select").count():
            field.locator("select").select_option(
                f"files/{Path(value).name}" if Path(str(value)).is_file() else str(value)
            )
        elif field.locator(".ticks").count():
            for column in ko.read_table(file).columns_named(value.split(","), ""):
                field.locator(f"[value='{column}']").check()
        else:
            field.locator("input, textarea").fill(str(value))
    page.click("#start")
    page.wait_for_selector("iframe, .wrong, #stopped")
    found, expected = (
        ko.load(space.folder / "runs" / re.sub(".*/", "", page.url)),
        getattr(ko, name)(file, **options),
    )
    assert {**found.stats, "seconds": 0} == pytest.approx(
        {**expected.stats, "seconds": 0}, abs=1e-3
    )


@pytest.mark.parametrize("key", ["segments", "cards", "cars", "students", "study"])
def test_an_example_is_one_click(key, client, space):
    name = client.post(f"/examples/{key}", headers=OWN).location.rpartition("/")[2]
    assert ended(space, name)["state"] == "done"
    for kind in ("xlsx", "zip") if key == "students" else ():
        with client.get(f"/runs/{name}/report.{kind}") as response:
            assert response.data[:2] == b"PK"


def test_a_folder_of_format_1_opens_whole(space, client):
    shutil.copytree(SAMPLES / "workbench_v1", space.folder, dirs_exist_ok=True)
    done, failed = space.runs()
    assert done["title"]["en"] in unescape(client.get("/").text)
    with client.get(f"/runs/{done['name']}/report.html") as report:
        assert done["title"]["en"] in report.text
    assert "has no level" in client.get(f"/runs/{failed['name']}", follow_redirects=True).text
