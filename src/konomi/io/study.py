"""The study file, `study.toml`: attributes and levels, and what to make of them."""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from konomi.core.errors import KonomiError, pick
from konomi.core.result import Origin
from konomi.io.files import decoded
from konomi.io.sources import file_content
from konomi.io.values import label, level_key

FORMAT_VERSION = 1
SECTIONS = ("version", "title", "attributes", "items", "pictures", "design")


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    attributes: Mapping[str, tuple[str, ...]]
    items: tuple[str, ...]  # for MaxDiff
    pictures: Mapping[str, Mapping[str, Path]]
    design: Mapping[str, Any]
    origin: Origin = field(default_factory=Origin)


def read_study(source: Any) -> Study:
    """From a file; or from the same in a dictionary, or just its attributes, or a list of items."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        content = file_content(path)
        try:
            found = tomllib.loads(decoded(content, path.name, None)[0])
        except tomllib.TOMLDecodeError as error:
            raise KonomiError("study.not_toml", file=path.name, reason=str(error)) from None
        return _study(
            found, path.parent, Origin(os.fspath(source), hashlib.sha256(content).hexdigest())
        )
    if not isinstance(source, Mapping):
        source = {"items": source}
    elif not {"attributes", "items"} & set(source):
        source = {"attributes": source}
    digest = hashlib.sha256(json.dumps(source, default=str).encode()).hexdigest()
    return _study(source, Path(), Origin(None, digest))


def _study(given: Mapping[str, Any], folder: Path, origin: Origin) -> Study:
    version = given.get("version", FORMAT_VERSION)
    if version not in range(1, FORMAT_VERSION + 1):
        raise KonomiError("study.newer", version=str(version), known=FORMAT_VERSION)
    found = {pick(key, SECTIONS, "study.no_section", "data"): value for key, value in given.items()}
    listed = _table(found, "attributes")
    attributes = dict(
        zip(
            _distinct(listed, "attributes", 0),
            (_distinct(v, k, 2) for k, v in listed.items()),
            strict=True,
        )
    )
    items = _distinct(found["items"], "items", 3) if "items" in found else ()
    if not attributes and not items:
        raise KonomiError("study.empty")
    pictures, shown = {}, _table(found, "pictures")
    for key in shown:
        name = pick(key, attributes, "choice.no_attribute", "pictures")
        pictures[name] = {
            pick(level, attributes[name], "choice.no_level", "pictures", attribute=name): folder
            / str(file)
            for level, file in _table(shown, key).items()
        }
    return Study(
        str(found.get("title", "")), attributes, items, pictures, _table(found, "design"), origin
    )


def _table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    found = parent.get(key, {})
    if not isinstance(found, Mapping):
        raise KonomiError("study.not_a_table", key=key)
    return found


def _distinct(values: Any, key: str, fewest: int) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise KonomiError("study.not_a_list", key=key, fewest=fewest)
    values = list(values)
    texts = tuple(label(value).strip() for value in values)
    if len(texts) < fewest or not all(texts) or any(isinstance(v, list | Mapping) for v in values):
        raise KonomiError("study.not_a_list", key=key, fewest=fewest)
    keys = list(map(level_key, texts))
    if twice := [text for at, text in enumerate(texts) if keys[at] in keys[:at]]:
        raise KonomiError("study.twice", key=key, name=twice[0])
    return texts
