"""A study file, from attributes and levels typed into a form."""

import json
import re
from collections.abc import Mapping
from typing import Any

from konomi.core.errors import KonomiError
from konomi.core.options import split_list
from konomi.designs.request import CHOICE, KINDS, MAXDIFF, PAIRS, read_request

ONLINE_VERSIONS = 20


def _toml(value: Any) -> str:
    """TOML writes text, numbers and lists as JSON does."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "")


def _listed(text: str, field: str) -> dict[str, list[str]]:
    """Lines of `name: a, b`. A comma within a number stays."""
    found = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        name, *levels = re.split("[:：]", line, maxsplit=1)
        if not levels or not name.strip() or name.strip() in found:
            raise KonomiError("app.bad_line", field, line=line)
        guarded = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "\x01", levels[0])
        found[name.strip()] = [
            own.replace("\x01", ",") for own in split_list(re.sub("[、，]", ",", guarded))
        ]
        if len(set(found[name.strip()])) < max(len(found[name.strip()]), 2):
            raise KonomiError("app.bad_line", field, line=line)
    return found


def study_text(sent: Mapping[str, str], lang: str) -> str:
    kind, text = (
        sent.get("kind") if sent.get("kind") in KINDS else CHOICE,
        sent.get("attributes", ""),
    )
    design: dict[str, Any] = {"kind": kind} | (
        {"versions": ONLINE_VERSIONS} if kind in (CHOICE, PAIRS, MAXDIFF) else {}
    )
    design |= {"with_none": True} if "with_none" in sent and kind in (CHOICE, PAIRS) else {}
    study: dict[str, Any] = {"version": 1, "title": sent.get("title", "").strip()}
    study |= (
        {"items": [line.strip() for line in text.splitlines() if line.strip()]}
        if kind == MAXDIFF
        else {"attributes": _listed(text, "attributes")}
    )
    try:
        read_request({"attributes": {}} | study | {"design": design})
    except KonomiError as error:
        raise KonomiError("word.verbatim", "attributes", text=error.message) from error
    about = enumerate(_listed(sent.get("questions", ""), "questions").items(), 1)
    sections = {
        "attributes": study.pop("attributes", {}),
        "design": design,
        "survey": {"lang": lang},
        "survey.questions.tasks": {"type": kind},
        **{
            f"survey.questions.q{number}": {"type": "single", "text": question, "options": options}
            for number, (question, options) in about
        },
    }

    def lines(values: Mapping[str, Any]) -> str:
        return "".join(
            f"{key if re.fullmatch('[a-z_]+', key) else _toml(key)} = {_toml(value)}\n"
            for key, value in values.items()
        )

    return lines(study) + "".join(
        f"\n[{name}]\n{lines(values)}" for name, values in sections.items() if values
    )
