import numpy as np
import pandas as pd
import pytest

import konomi as ko
from tests.support import (
    best_worst,
    ideal_ratings,
    images,
    ladders,
    offers,
    rated_cards,
    segmented,
    with_none,
)

LONG_NAMES = {
    "a": "とても長い水準名がついた期間限定のプレミアム商品（送料無料・ギフト包装つき）",
    "b": "A_level_name_without_any_space_that_goes_on_and_on_and_on_for_ever",
    "c": "WWWW MMMM wide letters, and plenty of them, as in a real questionnaire",
}
FAULTS = """() => {
  const faults = [];
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const boxes = [...svg.querySelectorAll("text")]
      .map(t => [t.textContent, t.getBoundingClientRect()]);
    boxes.forEach(([text, a], index) => {
      if (a.left < frame.left - 1 || a.right > frame.right + 1
          || a.top < frame.top - 1 || a.bottom > frame.bottom + 1)
        faults.push(`cut off: ${text}`);
      for (const [other, b] of boxes.slice(0, index))
        if (a.left < b.right - 1 && b.left < a.right - 1
            && a.top < b.bottom - 1 && b.top < a.bottom - 1)
          faults.push(`overlap: ${text} / ${other}`);
    });
  }
  for (const table of document.querySelectorAll("article table"))
    if (table.getBoundingClientRect().right > document.documentElement.clientWidth)
      faults.push(`too wide: ${table.rows[0].textContent}`);
  if (![...document.fonts].every(font => font.status === "loaded")) faults.push("font");
  return faults;
}"""
A4_PRINTABLE_PIXELS = 680


@pytest.fixture(scope="module")
def results():
    frame = segmented()
    frame["brand"] = frame["brand"].map(LONG_NAMES)
    crowded = ko.latent_class(
        "example:catsup", classes="1,2,10", select=10, starts=3, cross_validate=2
    )
    sets = best_worst(30)[0]
    sets["item"] = sets["item"].map(lambda number: f"{number} {LONG_NAMES['abc'[number % 3]]}")
    return [
        ko.describe(frame),
        ko.logit(frame),
        ko.latent_class(frame, classes="1-3"),
        crowded,
        ko.tree(frame, target="chosen", depth=5),
        ko.crosstab(frame, rows="brand,price", columns="second"),
        ko.cluster(ideal_ratings(40)[0]),
        ko.laddering(ladders().replace("portable", LONG_NAMES["a"], regex=True)),
        ko.semantic_differential(
            images().rename(columns={"q1": f"{LONG_NAMES['a']} - {LONG_NAMES['c']}"})
        ),
        ko.mdpref(
            ideal_ratings(15, 40)[0].rename(
                columns=lambda name: name.replace("p1", "新しい製品の名前").replace(
                    "p2", "A long product name "
                )
            )
        ),
        ko.positioning(images().replace({"product": {"A": LONG_NAMES["a"], "B": LONG_NAMES["b"]}})),
        ko.mixed_logit(frame),
        ko.hierarchical_bayes(frame, iterations=64),
        ko.maxdiff(sets, classes=2),
        ko.design({"name": LONG_NAMES.values(), "price": [1980, 2480]}, kind="choice"),
        ko.ideal_product(ko.logit(frame), products=frame[["brand", "price"]][:3], base_cost=1),
    ]


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_pages_are_offline_and_fit_the_paper_with_no_overlap(browser, results, lang, tmp_path):
    page, requests = browser.new_page(viewport={"width": A4_PRINTABLE_PIXELS, "height": 900}), []
    page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
    page.emulate_media(media="print")
    for result in results:
        page.goto(result.report(tmp_path / "report.html", lang=lang).as_uri())
        page.evaluate("document.fonts.ready.then(() => true)")
        assert page.evaluate(FAULTS) == []
    assert set(requests) <= {"file", "data"}


def page_shares(page):
    return page.eval_on_selector_all(
        "[data-product]", "rows => rows.map(row => +row.dataset.share)"
    )


@pytest.mark.parametrize("rule", ["first-choice", "share-of-preference", "randomised-first-choice"])
def test_the_live_simulator_gives_python_s_shares(browser, rule, tmp_path):
    frame = with_none(offers(60, 8)).replace({"brand": {"c": "</script><b>c"}})
    fit = ko.hierarchical_bayes(frame, interactions="brand*price", iterations=64)
    shelf = pd.DataFrame(
        {"brand": ["a", "b", "b"], "price": [2, 2.5, 3], "availability": [1, 0.6, 0.9]}
    )
    page, errors = browser.new_page(), []
    page.on("console", lambda message: errors.append(message.text))

    def expected(products):
        return list(ko.simulate(fit, products=products, rule=rule).tables["shares"]["share"])

    page.goto(ko.simulate(fit, products=shelf, rule=rule).report(tmp_path / "r.html").as_uri())
    assert np.delete(page_shares(page), 3) == pytest.approx(expected(shelf), abs=1e-9)
    page.locator("select").nth(0).select_option(label="</script><b>c")
    page.locator("select").nth(5).select_option(label="2.5")
    page.locator("[data-product] input").nth(3).check()
    changed = shelf.assign(brand=["</script><b>c", "b", "b"], price=[2, 2.5, 2.5])
    assert page_shares(page) == pytest.approx(expected(pd.concat([changed, shelf[:1]])), abs=1e-9)
    assert errors == []


def test_a_fit_s_own_report_has_the_simulator_too(browser, tmp_path):
    cards, ratings, _ = rated_cards()
    fit, page = ko.conjoint(ratings.round(), cards=cards), browser.new_page()
    page.goto(fit.report(tmp_path / "r.html").as_uri())
    levels = page.eval_on_selector_all("select", "lists => lists.map(list => list.value)")
    shelf = pd.DataFrame(np.reshape(levels, (5, 3))[:3], columns=["brand", "size", "price"])
    assert page_shares(page)[:3] == pytest.approx(
        list(ko.simulate(fit, products=shelf).tables["shares"]["share"])
    )
    based = ko.simulate(fit, products=shelf.assign(base_share=[None, 0.7, 0.3]), exponent=0.5)
    page.goto(based.report(tmp_path / "r.html").as_uri())
    assert page_shares(page)[:3] == pytest.approx(list(based.tables["shares"]["share"]))
