"""Where on a map a new product would win people, and how many to expect in a new sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.figures import Surface, values_of
from konomi.core.messages import say
from konomi.core.parallel import heed_stop
from konomi.core.result import Contents, finding
from konomi.data.measures import effective_base
from konomi.maps.axes import Axes
from konomi.maps.ideal_spread import shares_by_distance, with_refined_places
from konomi.maps.taste_groups import add_groups
from konomi.maps.tastes import SIMULATED, NewJudges, Panel
from konomi.numerics.inference import proportion_interval
from konomi.numerics.row_means import FEWEST_QUOTED

GRID, REACH, SPOTS, MOST_AXES = 61, 1.15, 3, 6
CLEAR, APART = 0.12, 0.5  # of the map's radius: from any product, and from a better spot
RESAMPLES, COARSE = 30, 5
# No map is exactly right. This is the doubt that remains in the log odds, however many answered.
MODEL_DOUBT, ROUGH_DOUBT = 0.12, 0.2


def add_open_space(
    contents: Contents,
    axes: Axes,
    names: Sequence[str],
    panel: Panel,
    follows_map: bool,
    seed: int,
) -> dict[str, Any]:
    """The taste groups and open positions. Unless liking `follows_map`, neither is claimed."""
    places = panel.places
    if len(axes) < 2 or len(panel.names) < 2 or len(places) < 2:
        return {}
    # Liking along any further axes counts as noise.
    kept = sorted(list(dict.fromkeys([*axes.shown, *range(len(axes))]))[:MOST_AXES])
    panel = panel.on_axes(kept)
    stats = add_groups(contents, names, panel, follows_map, seed)
    centre, shown = places.mean(axis=0), list(axes.shown)
    radius = np.linalg.norm((places - centre)[:, shown], axis=1).max()
    # Only a little beyond the furthest product: for a judge with a vector, further is better.
    steps = np.linspace(-REACH, REACH, GRID) * radius
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    grid = np.tile(centre, (len(offsets), 1))
    grid[:, shown] += offsets
    distances = np.linalg.norm(offsets, axis=1) / max(radius, 1e-300)
    gaps = np.linalg.norm(grid[:, None, shown] - places[:500, shown], axis=2)
    spread, margin = (places - centre)[:, shown], (REACH - 1 + 1e-9) * radius
    in_range = (offsets >= spread.min(axis=0) - margin) & (offsets <= spread.max(axis=0) + margin)
    inside = (distances <= REACH + 1e-9) & in_range.all(axis=1)
    is_open = inside & (gaps.min(axis=1) >= CLEAR * radius)

    random = np.random.default_rng(seed)
    sample = panel.sample(random)
    sample = with_refined_places(sample, random) if panel.are_places_rough else sample
    judges = NewJudges(sample, random)
    shares = np.full(len(grid), np.nan)
    shares[inside] = judges.shares(grid[inside][:, kept], judges.panel.weights)
    # Where two models fit about as well, the share lies midway and the interval has both.
    shift = np.zeros(len(grid))
    other = (
        shares_by_distance(judges.panel, grid[inside][:, kept], random) if panel.is_curved else None
    )
    if other is not None:
        shift[inside] = (other - shares[inside]) / 2
    shares += shift
    # Among equals, the spot nearest to the centre asks least of the product.
    spots = _best_spots(np.where(is_open, shares, 0) * (1 - 1e-4 * distances), offsets, radius)
    if not spots:
        contents.notes.append(finding("open.none"))
        return stats | {"open_beats_chance": False}

    on_coarse_grid = ~(np.indices((GRID, GRID)) % COARSE).any(axis=0).ravel()
    searched = [*spots, *np.flatnonzero(is_open & on_coarse_grid)]
    expected, low, high = _in_a_new_sample(
        judges, grid[searched][:, kept], shares[searched], shift[searched], len(spots), random
    )
    fair = 1 / (len(places) + 1)
    are_enough = len(panel.names) >= FEWEST_QUOTED
    if not (follows_map and are_enough):
        expected, low = np.minimum(expected, fair), np.minimum(low, fair / 2)
        high = np.maximum(high, fair)
        shares[inside] = fair  # so that the figure shades no pattern either
    stands_out = bool(low[0] > fair)
    nearest = [names[at] for at in gaps[spots].argmin(axis=1)]
    x, y = grid[spots[0], shown]
    contents.notes.append(
        finding(
            "open.expected" if stands_out else "open.unclear" if are_enough else "open.too_few",
            x=x,
            y=y,
            across=axes.name(shown[0]),
            up=axes.name(shown[1]),
            nearest=nearest[0],
            share=expected[0],
            low=low[0],
            high=high[0],
            fair=fair,
        )
    )
    table = axes.table(
        {"rank": np.arange(len(spots)) + 1},
        grid[spots],
        share=expected,
        low=low,
        high=high,
        nearest=nearest,
    )
    title, caption = say("open.title"), say("open.caption")
    view = axes.view(title, caption, "summary")
    styles = {**view.styles, **dict.fromkeys(("share", "low", "high"), "0%")}
    contents.add_table("open_space", table, replace(view, styles=styles))
    labels = [say("open.spot", number=n, share=share) for n, share in enumerate(expected, 1)]
    layers = [
        axes.marks("spot", say("open.spots"), grid[spots], labels, colour=1),
        axes.marks("point", say("map.products_word"), places, names),
    ]
    surface = _surface(steps, centre[shown], shares * expected[0] / shares[spots[0]])
    contents.figures["open_space"] = axes.figure(title, caption, layers, surface)
    return stats | {
        "open_share": expected[0],
        "open_share_low": low[0],
        "open_share_high": high[0],
        "open_beats_chance": stands_out,
    }


def _best_spots(merit: Floats, offsets: Floats, radius: float) -> list[int]:
    spots: list[int] = []
    least = max(merit.max() / 2, 1e-4)
    while len(spots) < SPOTS and merit.max() > least:
        spots.append(int(merit.argmax()))
        merit[np.linalg.norm(offsets - offsets[spots[-1]], axis=1) < APART * radius] = 0
    return spots


def _in_a_new_sample(
    judges: NewJudges,
    searched: Floats,
    shares: Floats,
    shift: Floats,
    count: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """The shares of the first `count` places that were `searched`, and their 95% intervals.

    The search is repeated on reweighted people, to see how much it flatters the place it picks.
    """
    weights, draws = judges.panel.weights, []
    for _ in range(RESAMPLES):
        heed_stop()
        draws.append(judges.shares(searched, weights * random.exponential(size=len(weights))))
    again = (np.array(draws) + shift).clip(0, 1)
    flattery = max((again.max(axis=1) - shares[again.argmax(axis=1)]).mean(), 0)
    expected = shares[:count] * max(1 - flattery / shares[0], 0)
    people, spread = effective_base(weights), expected * (1 - expected)
    sampling = (again[:, :count].var(axis=0, ddof=1) + people**-2) / (spread + 1 / people)
    model_doubt = ROUGH_DOUBT if judges.panel.are_places_rough else MODEL_DOUBT
    base = 1 / (sampling + model_doubt**2 * spread + 1 / SIMULATED)
    doubt = np.abs(shift[:count])
    return (
        expected,
        proportion_interval(expected - doubt, base)[0],
        proportion_interval(expected + doubt, base)[1],
    )


def _surface(steps: Floats, centre: Floats, shares: Floats) -> Surface:
    top = np.nanmax(shares)
    step = next((step for step in (0.01, 0.02, 0.05, 0.1) if top <= 6.5 * step), 0.2)
    levels = step * np.arange(1, int(top / step + 1e-9) + 1)
    return Surface(
        values_of(steps + centre[0]),
        values_of(steps + centre[1]),
        shares.reshape(GRID, GRID),
        values_of(levels - 1e-9),
    )


def arrows_to(vectors: Floats, products: Floats) -> Floats:
    """Vectors of length 1 reach as far as the furthest product."""
    return vectors * np.linalg.norm(products, axis=1).max()
