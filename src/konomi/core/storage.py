"""The saved-result format: a zip of a versioned JSON manifest, Parquet tables and .npy arrays.

Nothing is pickled, and a file can name only types registered with `stored`.
"""

import dataclasses
import io
import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from konomi import catalogue
from konomi.core.errors import KonomiError
from konomi.core.files import PathLike, fenced
from konomi.core.messages import Message
from konomi.core.tags import TAGS, TYPES

FORMAT = "konomi-result"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_UNPACKED_BYTES = 8 * 2**30


def pack(result: Any) -> bytes:
    parts: dict[str, bytes] = {}
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "analysis": result.provenance.analysis,
        "chapters": [own.provenance.analysis for own in result.chapters.values()],
        "result": _encode(result, parts),
    }
    parts[MANIFEST] = json.dumps(manifest, ensure_ascii=False, allow_nan=False).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpack(path: PathLike) -> Any:
    try:
        with zipfile.ZipFile(fenced(Path(path))) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise KonomiError("error.too_large", file=path, limit=MAX_UNPACKED_BYTES // 2**30)
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError(manifest["format"])
            names = {manifest["analysis"], *manifest["chapters"]}
            if manifest["version"] > FORMAT_VERSION or not names <= catalogue.ANALYSES.keys():
                raise KonomiError("error.newer_result", file=path)
            for name in names:  # importing an analysis registers its types
                catalogue.resolve(catalogue.ANALYSES[name].function)
            return _decode(manifest["result"], archive)
    except KonomiError:
        raise
    except FileNotFoundError:
        raise KonomiError("error.no_file", file=path) from None
    except Exception as error:  # zip, JSON, Parquet and NumPy each fail in their own way
        raise KonomiError("error.not_a_result", file=path) from error


def _encode(value: Any, parts: dict[str, bytes]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [_encode(item, parts) for item in value]
    if isinstance(value, Mapping):
        return {"type": "map", "items": _encode(list(value.items()), parts)}
    if isinstance(value, pd.DataFrame):
        name = f"tables/{len(parts)}.parquet"
        parts[name] = value.to_parquet()
        return {"type": "table", "file": name}
    if isinstance(value, np.ndarray):
        name, buffer = f"arrays/{len(parts)}.npy", io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        parts[name] = buffer.getvalue()
        return {"type": "array", "file": name}
    if isinstance(value, Message):
        value = dataclasses.replace(value, wording=value.templates)
    fields = {f.name: _encode(getattr(value, f.name), parts) for f in dataclasses.fields(value)}
    return {"type": TAGS[type(value)], "fields": fields}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "float":
            return float(value["value"])
        case "map":
            return dict(_decode(value["items"], archive))
        case "table":
            return pd.read_parquet(io.BytesIO(archive.read(value["file"])))
        case "array":
            return np.load(io.BytesIO(archive.read(value["file"])), allow_pickle=False)
        case tag:
            return TYPES[tag](**{name: _decode(v, archive) for name, v in value["fields"].items()})
