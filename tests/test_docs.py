import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from konomi import catalogue, cli

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in blocks(page, "python"):
        exec(example, {})
    assert all(map(tomllib.loads, blocks(page, "toml")))
    for file, heading in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (target := page.parent / (file or page.name)).exists()
        assert (
            not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text("utf-8").lower()
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_name_only_options_that_exist(page, capsys):
    for line in re.findall(r"^(?:python run.py )?konomi (.*)", page.read_text("utf-8"), re.M):
        assert cli.run([*shlex.split(line, comments=True), "--help"]) == 0, capsys.readouterr().err


@pytest.mark.parametrize("name", ["tutorial.md", "tutorial.ja.md"])
def test_the_tutorial_runs_and_prints_the_figures_that_it_quotes(
    name, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(DOCS / name, "sh")).splitlines():
        program, *words = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*words)
        else:
            assert cli.run(words) == 0
    printed, text = capsys.readouterr().out, (DOCS / name).read_text("utf-8")
    for figure in ("267", "219", "378", "62%", "36.2%", "35.8%", "9.0"):
        assert figure in printed
        assert figure in text


def test_the_reference_is_current_and_every_analysis_can_be_found():
    generated = runpy.run_path(str(DOCS / "make_reference.py"))["reference"]()
    assert (DOCS / "reference.md").read_text("utf-8") == generated
    guide = (DOCS / "which-analysis.md").read_text("utf-8")
    assert [name for name in catalogue.ANALYSES if f"`{name.replace('_', '-')}`" not in guide] == []
