import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import konomi as ko
from konomi.core.files import write_files
from tests.support import CATSUP, refused

SAMPLES = Path(__file__).parents[1] / "samples"


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.konomi")), ids=lambda path: path.stem)
def test_a_sample_of_every_format_version_opens_whole(sample, tmp_path):
    result = ko.load(sample)
    assert result.to_dict("en") == json.loads(sample.with_suffix(".json").read_text())
    assert "要点" in result.report(tmp_path / "r.html", lang="ja").read_text(encoding="utf-8")


def test_saved_models_still_predict():
    logit, classes = (ko.load(SAMPLES / f"{name}_v1.konomi") for name in ("logit", "latent_class"))
    for fit, tolerance in ((logit, 0.15), (classes, 0.15), (classes.select(1), 0.15)):
        shares = fit.predict(CATSUP).groupby("alternative")["probability"].mean()
        assert shares["heinz32"] == pytest.approx(1458 / 2798, abs=tolerance)


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    def newer(name, content):
        return content.replace(b'"version": 1', b'"version": 2', 1)

    with refused("newer Konomi"):
        ko.load(rewritten(SAMPLES / "logit_v1.konomi", tmp_path / "new.konomi", newer))


def test_a_pickle_inside_is_never_opened(tmp_path):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{"a": 1}]), allow_pickle=True)

    def swap(name, content):
        return buffer.getvalue() if name.endswith(".npy") else content

    with refused("not a saved Konomi result"):
        ko.load(rewritten(SAMPLES / "logit_v1.konomi", tmp_path / "bad.konomi", swap))


def test_a_truncated_file_is_named(tmp_path):
    (tmp_path / "cut.konomi").write_bytes((SAMPLES / "logit_v1.konomi").read_bytes()[:2000])
    with refused("cut.konomi", "damaged"):
        ko.load(tmp_path / "cut.konomi")


def test_one_failed_write_changes_no_file(tmp_path):
    (tmp_path / "a").write_text("earlier")
    with refused("Cannot write"):
        write_files({tmp_path / "a": b"new", tmp_path / "a" / "b": b"impossible"})
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "earlier")]
