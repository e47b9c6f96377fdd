import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import konomi as ko
from konomi import cli
from tests.support import CATSUP, choices


def python(*words, **environment):
    return subprocess.run(
        [sys.executable, *map(str, words)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONUTF8": "1", **environment},
        check=False,
    )


def test_help_and_import_load_nothing_heavy():
    code = "import sys, konomi.cli; konomi.cli.run(['--help']); print(*sys.modules)"
    words = set(python("-c", code).stdout.split())
    assert "latent-class" in words
    assert not words & {"numpy", "pandas", "scipy", "numba", "matplotlib"}


def test_a_summary_loads_no_drawing_code():
    code = (
        "import sys, konomi.cli; konomi.cli.run(['logit', 'example:catsup']); print(*sys.modules)"
    )
    words = set(python("-c", code).stdout.split())
    assert "-2,517.877" in words
    assert not words & {"matplotlib", "scipy.stats", "scipy.optimize", "jinja2"}


@pytest.mark.parametrize(
    ("words", "fragment"),
    [
        ("logit example:catsup --choice choise", "Did you mean “choice”?"),
        ("logit example:ketchup", "no example"),
        ("logit nowhere.csv", "no file"),
        ("logti example:catsup", "Did you mean “logit”?"),
        ("logit example:catsup --frobnicate", "No such option"),
        ("latent-class example:catsup --classes 5-2", "--classes cannot be “5-2”"),
        ("latent-class example:catsup --starts 0", "from 1 to"),
        ("logit example:catsup --out report.pdf", ".html"),
        ("simulate example:catsup", "--products is required"),
        ("logit example:catsup --choice choise --lang ja", "「choice」ではありませんか"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(words, fragment, capsys):
    assert cli.run(words.split()) == 2
    printed = capsys.readouterr()
    assert fragment in printed.err
    assert printed.out == ""


def test_the_language_follows_the_locale(monkeypatch, capsys):
    monkeypatch.setenv("LC_ALL", "ja_JP.UTF-8")
    assert cli.run(["logit", "--help"]) == 0
    assert "回答者ID" in capsys.readouterr().out
    assert cli.run(["logit", "--help", "--lang=en"]) == 0
    assert "respondent IDs" in capsys.readouterr().out


def test_a_failed_run_leaves_the_earlier_report(tmp_path):
    report = tmp_path / "report.html"
    report.write_text("earlier")
    assert cli.run(["logit", str(CATSUP), "--choice", "id", "--out", str(report)]) == 2
    assert report.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [report]


def test_a_repeated_list_option_adds_up(capsys):
    words = "logit example:catsup --json --ignore disp --ignore feat --no-constants"
    assert cli.run(words.split()) == 0
    assert json.loads(capsys.readouterr().out)["stats"]["parameters"] == 1


def test_compiling_is_announced_once_and_follows_an_edit_to_a_callee(tmp_path):
    package = tmp_path / "konomi"
    shutil.copytree(Path(ko.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "doubling.py").write_text(
        "from konomi.numerics.compiled import inner\n@inner\ndef factor():\n    return 2\n"
    )
    (package / "caller.py").write_text(
        "from konomi.doubling import factor\nfrom konomi.numerics.compiled import compiled\n"
        "@compiled\ndef scaled(x):\n    return x * factor()\nprint(scaled(10))\n"
    )

    def run():
        found = python("-B", "-c", "import konomi.caller", PYTHONPATH=str(tmp_path))
        return found.stdout.strip(), "Compiling" in found.stderr

    assert [run(), run()] == [("20", True), ("20", False)]
    (package / "doubling.py").write_text((package / "doubling.py").read_text().replace("2", "3"))
    assert run() == ("30", True)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_fit(tmp_path):
    import pty

    choices(400).to_csv(tmp_path / "data.csv", index=False)
    ours, theirs = pty.openpty()
    words = ["-m", "konomi", "latent-class", tmp_path / "data.csv", "--starts", "10000"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([sys.executable, *words], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while shown.count(b"Fitting classes") < 3:
            shown += os.read(ours, 4096)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        while b"Stopped." not in shown:
            shown += os.read(ours, 4096)
        assert process.wait(60) == 130
    os.close(ours)
    assert b"Traceback" not in shown
