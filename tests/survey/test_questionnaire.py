import random
import re
import shutil
import sqlite3
import subprocess
import sys
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import konomi as ko
from konomi.survey.server import create_app
from tests.support import refused, text_of
from tests.survey.respondent import begin, filled, hidden, respond

SAMPLES = Path(__file__).parents[1] / "samples"
EVERYTHING = (SAMPLES / "survey_v1.toml").read_text(encoding="utf-8")
SHORT = """[survey]
lang = "en"
{}
[survey.questions]
age = {{ type = "number", text = "Age?", max = 99, screen_out = "age<18" }}
sex = {{ type = "single", text = "Sex?", options = ["F", "M"] }}
more = {{ type = "text", text = "More?" }}
"""
PANEL = """id_from = "pid"
quotas = { "sex=F & age>=18" = 1 }
redirects.complete = "https://p.example/ok?i={id}"
redirects.screened = "https://p.example/out"
redirects.quota = "https://p.example/full"
"""


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def served(text, test=False):
            (tmp_path / "s.toml").write_text(text, encoding="utf-8")
            app = create_app(tmp_path / "s.toml", test)
            stack.callback(app.extensions["store"].database.close)
            return app

        yield served


def test_every_analysis_reads_the_store(serve, tmp_path):
    app, store = serve(EVERYTHING), tmp_path / "s.answers"
    for seed in range(12):
        assert "have been saved" in respond(app.test_client(), seed).text
    respond(app.test_client(), 0, age=12)
    begin(app.test_client())
    table = ko.read_table(store)
    assert list(table["cat"].notna()) == list(table["pets [cat]"] == 1)
    assert "12 finished the questionnaire, 1 did not, 1 were screened out" in text_of(
        ko.describe(store)
    )
    for question in ("pick", "duel"):
        worths = (
            ko.logit(store, sheet=question).tables["part_worths"].set_index("level")["part_worth"]
        )
        assert worths.idxmax() == "<b>B</b>"
        assert {"100", "150"} < set(worths.index)
    assert ko.maxdiff(store, method="logit").stats["respondents"] == 12
    assert [ko.conjoint(store, sheet=name).stats["respondents"] for name in ("rate", "rank")] == [
        12,
        12,
    ]
    assert list(ko.positioning(store).points["name"]) == ["Aoba", "Hinata", "Kasumi"]
    with refused("duel", "pick", "--sheet"):
        ko.logit(store)
    tasks = pd.read_csv(ko.export(store).report(tmp_path / "out") / "tables/tasks_pick.csv")
    assert list(tasks.groupby("version")["respondent"].nunique()) == [4, 4, 4]
    assert set(
        tasks.groupby(["respondent", "task"])["chosen"].agg(["sum", "size"]).itertuples(index=False)
    ) == {(1, 4)}
    assert b"127.0.0.1" not in store.read_bytes()


def test_the_committed_store_opens_whole():
    assert (
        ko.export(SAMPLES / "survey_v1.answers").to_dict()["tables"]
        == ko.load(SAMPLES / "export_v1.konomi").to_dict()["tables"]
    )


@pytest.mark.parametrize(
    ("question", "wrong", "words"),
    [
        ("age", {"a": "120"}, "99 or less"),
        ("age", {"a": "nan"}, "a number"),
        ("sex", {"a": "2"}, "answer this"),
        ("pets", {"a": ["0", "2"]}, "cannot go with"),
        ("image", {"a1": "-1"}, "answer this"),
        ("rank", {"a0": "0", "a1": "0"}, "used twice"),
        ("needs", {"best": "1", "worst": "1"}, "two different"),
    ],
)
def test_the_server_checks_answers(serve, question, wrong, words):
    client = serve(EVERYTHING).test_client()
    address = begin(client)
    while not (sent := filled(client.get(address).text, random.Random(0)))["page"].startswith(
        question
    ):
        client.post(address, data=sent)
    response = client.post(address, data=sent | wrong)
    assert (response.status_code, hidden(client.get(address).text)["page"]) == (422, sent["page"])
    assert words in response.text


def test_a_panel_s_ids_screening_quotas_and_redirects(serve, tmp_path):
    app = serve(SHORT.format(PANEL))
    slow, address = app.test_client(), begin(app.test_client(), "/?pid=slow")
    for page, answer in (("age/0", 30), ("sex/0", 0)):
        slow.post(address, data={"page": page, "a": answer})
    ends = [
        respond(app.test_client(), 0, f"/?pid={pid}", **own).location
        for pid, own in (
            ("a%2Bb", {"sex": 0}),
            ("2", {"age": 12}),
            ("3", {"sex": 0}),
            ("007", {"sex": 1}),
        )
    ]
    assert ends == [f"https://p.example/{end}" for end in ("ok?i=a%2Bb", "out", "full", "ok?i=007")]
    slow.post(address, data={"page": "more/0", "a": "x"})
    assert slow.get(address).location.endswith("full")
    assert app.test_client().get("/?pid=slow").location == address[1:]
    assert app.test_client().get("/").status_code == 400
    assert respond(serve(SHORT.format(PANEL)).test_client(), 0, "/?pid=9", sex=0).location.endswith(
        "full"
    )
    assert list(ko.read_table(tmp_path / "s.answers")["respondent"]) == ["a+b", "007"]


def test_resuming_double_submits_and_test_mode(serve, tmp_path):
    app = serve(SHORT.format(""))
    client = app.test_client()
    start = hidden(client.get("/").text)
    (address,) = {
        "/" + app.test_client().post("/", data=start).location,
        "/" + client.post("/", data=start).location,
    }
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda _: app.test_client().post(address, data={"page": "age/0", "a": 30}), range(8)
            )
        )
    client.post(address, data={"page": "age/0", "a": 40})
    assert "Sex?" in client.get("/", follow_redirects=True).text
    assert (
        app.test_client().get("/r-" + "0" * 32).status_code
        == app.test_client().get("/s.answers").status_code
        == 404
    )
    respond(serve(SHORT.format(""), test=True).test_client(), 0)
    assert list(ko.read_table(tmp_path / "s.answers", keep_screened=True)["age"]) == [30]
    assert len(ko.read_table(tmp_path / "s.test.answers")) == 1


def test_a_changed_study_never_changes_what_answers_mean(serve, tmp_path):
    app = serve(SHORT.format(""))
    respond(app.test_client(), 0, sex=0)
    address = begin(app.test_client())
    client = serve(SHORT.format("").replace('["F", "M"]', '["male", "female"]')).test_client()
    for page, answer in (("age/0", 30), ("sex/0", 1), ("more/0", "x")):
        client.post(address, data={"page": page, "a": answer})
    respond(client, 1, sex=0)
    table = ko.read_table(tmp_path / "s.answers")
    assert table.frame[["sex", "sex (2)"]].astype(object).fillna("").to_numpy().tolist() == [
        ["F", ""],
        ["M", ""],
        ["", "male"],
    ]
    assert table["age"].count() == 3


def test_a_full_disk_is_an_error_and_keeps_the_answer(serve):
    app = serve(SHORT.format(""))
    client, database = app.test_client(), app.extensions["store"].database
    address, last = begin(client), {"page": "more/0", "a": "長い" * 2400}
    for page, answer in (("age/0", 30), ("sex/0", 0)):
        client.post(address, data={"page": page, "a": answer})
    database.execute("PRAGMA max_page_count = 1")
    response = client.post(address, data=last)
    assert response.status_code == 503
    assert last["a"] in response.text
    assert "More?" in client.get(address).text
    database.execute("PRAGMA max_page_count = 10000")
    assert "have been saved" in client.post(address, data=last, follow_redirects=True).text


def test_pictures_are_served_from_the_store(serve, tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "f.jpg")
    client = serve(
        SHORT.format("").replace('text = "Age?"', 'text = "Age?", picture = "f.jpg"')
    ).test_client()
    (tmp_path / "f.jpg").unlink()
    assert (
        client.get("/" + re.search('src="(.*?)"', client.get(begin(client)).text)[1]).data[1:4]
        == b"PNG"
    )


@pytest.mark.parametrize(
    ("old", "new", "fragments"),
    [
        ('"single"', '"singel"', ("line 6", "“single”")),
        ("age<18", "agee<18", ("line 5", "“age”")),
        ("options", "option", ("line 6", "“options”")),
        ('lang = "en"', 'redirects = { complete = "javascript:x" }', ("line 2", "https://")),
    ],
)
def test_a_mistake_names_its_line(serve, old, new, fragments):
    with refused(*fragments):
        serve(SHORT.format("").replace(old, new))


def test_acknowledged_answers_survive_kill_9(tmp_path):
    (tmp_path / "s.toml").write_text(SHORT.format(""))
    command, acknowledged = (
        [sys.executable, "-m", "konomi", "survey", tmp_path / "s.toml", "--port", "0"],
        [],
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        home = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def answer(number):
            token = f"{number:032x}"
            try:
                for path, sent in (
                    ("", {"token": token}),
                    (f"r-{token}", {"page": "age/0", "a": 30}),
                ):
                    opener.open(home + path, urllib.parse.urlencode(sent).encode()).close()
            except Exception:
                return
            acknowledged.append(token)
            if len(acknowledged) >= 30:
                server.kill()

        with ThreadPoolExecutor(12) as pool:
            list(pool.map(answer, range(200)))
        server.kill()
    assert (
        ko.read_table(tmp_path / "s.answers", keep_screened=True)["age"].count()
        >= len(acknowledged)
        >= 30
    )
    with closing(
        sqlite3.connect(shutil.copy(tmp_path / "s.answers", tmp_path / "copy"))
    ) as database:
        stored = {
            token
            for (token,) in database.execute(
                "SELECT token FROM pages JOIN respondents ON id = respondent"
            )
        }
    assert stored >= set(acknowledged)


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_it_works_on_a_phone_by_keyboard_alone(browser, serve, served, lang, tmp_path):
    page = browser.new_page(viewport={"width": 340, "height": 640}, java_script_enabled=True)
    page.goto(served(serve(EVERYTHING.replace('lang = "en"', f'lang = "{lang}"'))))
    while not page.locator("[data-ending]").count():
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        done = set()
        while (now := page.evaluate("[document.activeElement.type, document.activeElement.name]"))[
            0
        ] != "submit":
            if now[1] not in done:
                keys = {
                    "radio": ["Space"],
                    "checkbox": ["Space"],
                    "text": "42",
                    "textarea": "x",
                }.get(now[0], [])
                for key in (
                    ["ArrowDown"] * (len(done - {None}) + 1)
                    if now[0] == "select-one" or now[1] == "worst"
                    else keys
                ):
                    page.keyboard.press(key)
            done.add(now[1])
            page.keyboard.press("Tab")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert not page.locator(".wrong").count()
    assert list(ko.read_table(tmp_path / "s.answers")["age"]) == [42]
    page.close()
