"""The command and the Python call that give a result again."""

import os
import shlex
import subprocess
from typing import Any

from konomi import catalogue
from konomi.core.analysis import IN_MEMORY, all_parameters
from konomi.core.options import FILE, RANGE, as_flag, join_list
from konomi.core.result import Provenance


def _options(provenance: Provenance) -> dict[str, Any]:
    options = {**provenance.origin.options, **provenance.options}
    return {name: value for name, value in options.items() if name != "jobs"}


def uses_memory(provenance: Provenance) -> bool:
    return provenance.origin.source is None or IN_MEMORY in _options(provenance).values()


def _as_range(counts: tuple[int, ...]) -> str:
    unbroken = len(counts) > 1 and counts[-1] - counts[0] + 1 == len(counts)
    return f"{counts[0]}-{counts[-1]}" if unbroken else join_list(counts)


def command(provenance: Provenance) -> str:
    parameters = all_parameters(catalogue.ANALYSES[provenance.analysis])
    source = str(provenance.origin.source)
    words = [
        "konomi",
        provenance.analysis.replace("_", "-"),
        "./" * source.startswith("-") + source,
    ]
    for name, value in _options(provenance).items():
        role = parameters[name].role
        if isinstance(value, bool):
            words.append(as_flag(name if value else f"no_{name}"))
        elif role.repeats or (role is FILE and isinstance(value, tuple)):
            words += [word for item in value for word in (as_flag(name), item)]
        elif isinstance(value, tuple):
            words += [as_flag(name), _as_range(value) if role is RANGE else join_list(value)]
        else:
            words += [as_flag(name), str(value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def python_call(provenance: Provenance) -> str:
    def literal(value: Any) -> str:
        if value is None or value == IN_MEMORY:
            return "data"
        if isinstance(value, tuple):
            return repr(value[0] if len(value) == 1 and "," not in str(value[0]) else list(value))
        return repr(value)

    options = (f"{name}={literal(value)}" for name, value in _options(provenance).items())
    arguments = ", ".join([literal(provenance.origin.source), *options])
    return f"import konomi as ko\nko.{provenance.analysis}({arguments})"
