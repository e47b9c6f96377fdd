"""Clusters, scales and quality flags that were once wrong, from the folder beside the checkout."""

import pytest

import konomi as ko
from tests.support import refused, text_of


@pytest.fixture(autouse=True)
def in_the_folder(shared, monkeypatch):
    monkeypatch.chdir(shared.parent / "faults")


@pytest.mark.parametrize("options", [{}, {"classes": 3}])
def test_two_items_of_noise_have_no_clusters(options):
    result = ko.cluster("noise_two_items.csv", **options)
    assert result.stats["beats_chance"] is False
    assert result.stats["classes"] == options.get("classes", 2)
    assert "convenient split" in str(result.notes[0])


def test_repeated_rows_are_no_latent_classes():
    result = ko.latent_structure("noise_repeated.csv", classes="1-3")
    assert (result.stats["beats_chance"], result.stats["classes"]) == (False, 1)


def test_happy_customers_are_not_flagged():
    assert ko.describe("happy_customers.csv").tables["respondents"]["flagged"].sum() <= 5


def test_opposed_halves_are_asked_about():
    with refused("--reverse"):
        ko.likert("opposed.csv")
    assert ko.likert("opposed.csv", reverse="q2,q4,q6").stats["alpha"] > 0.9


def test_a_neutral_concept_gets_no_word():
    text = text_of(ko.semantic_differential("differential.csv", concept="対象"))
    assert "“B社” leans clearly to neither" in text and "“C社” is seen most as “悪い”" in text


def test_five_even_statements_are_all_chosen():
    assert ko.thurstone("thurstone.csv").tables["statements"]["chosen"].sum() == 5


def test_ladders_written_top_first():
    rungs = ko.laddering("ladders_top_first.csv").tables["codes"].set_index("name")["rung"]
    assert (rungs["軽い"], rungs["どこでも使える"]) == ("attribute", "value")
