import pickle
import re
from pathlib import Path

import pytest

import konomi as ko
from konomi.core.messages import LANGUAGES, PLACEHOLDER, TEXT_FOLDER, area_texts, say
from konomi.core.numbers import format_number
from konomi.data.detect import vocabulary

TEXTS = {
    f"{file.stem}.{name}": wording
    for file in TEXT_FOLDER.glob("*.toml")
    for name, wording in area_texts(file.stem).items()
}


def test_both_languages_fill_the_same_slots():
    for name, wording in TEXTS.items():
        english, japanese = (
            {m[1] for m in PLACEHOLDER.finditer(wording[lang])} for lang in LANGUAGES
        )
        assert english == japanese, name


def test_every_id_in_the_code_has_words():
    areas = "|".join(file.stem for file in TEXT_FOLDER.glob("*.toml"))
    code = "".join(f.read_text(encoding="utf-8") for f in Path(ko.__file__).parent.rglob("*.py"))
    used = set(re.findall(rf'"((?:{areas})\.(?!html"|toml")\w+)"', code))
    assert len(used) > 200
    for key in used - set(TEXTS):
        assert vocabulary.entry(key)  # a list of known wordings, and no message


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (2.675, "2f", "2.68"),
        (0.125, "0%", "13%"),
        (0.35749999999999943, "1%", "35.8%"),
        (-0.0004, "2f", "0.00"),
        (2.5, "0f", "3"),
        (-2517.8772, "", "-2,517.9"),
        (-1.4e-6, "", "-0.00000140"),
        (0.0004, "p", "<0.001"),
        (5.2000001, "plain", "5.2"),
        (1_980_000.0, "plain", "1,980,000"),
        (100.0, "plain", "100"),
        (float("nan"), "2f", "–"),
    ],
)
def test_numbers_round_half_up(value, style, text):
    assert format_number(value, style) == text


def test_users_text_is_never_a_template():
    assert (
        say("word.quoted", text="{text} {0.__class__}").render("ja") == "「{text} {0.__class__}」"
    )


def test_an_error_knows_its_parameter_and_survives_pickling():
    with pytest.raises(ko.KonomiError) as caught:
        ko.logit("example:catsup", weight="wait")
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.parameter, str(again)) == ("weight", str(caught.value))
