"""`place`: new products on a saved map."""

from typing import Annotated, Any

import numpy as np
from scipy.spatial import KDTree

from konomi.core.analysis import analysis
from konomi.core.messages import say
from konomi.core.options import FILE
from konomi.core.result import Contents, Result, finding, reading
from konomi.data.sources import open_table
from konomi.maps.result import map_of

MOST_FINDINGS = 8


@analysis
def place(fit: Result, *, products: Annotated[Any, FILE]) -> Result:
    """Put new products on a map without fitting it again."""
    known, table, contents = map_of(fit), open_table(products), Contents()
    found, axes, names = known.predict(table), known.axes, np.array(known.points["name"])
    places = found[axes.columns].to_numpy()
    found["distance"], nearest = KDTree(known.places).query(places)
    found["nearest"] = names[nearest]
    stats = {"products": len(found)}
    if "beats_chance" in fit.stats:
        stats["beats_chance"] = fit.stats["beats_chance"]
    # A positioning map may be sound although preference does not follow it.
    if not fit.stats.get("products_differ", stats.get("beats_chance", True)):
        contents.notes.append(finding("map.placed_by_chance"))
    for name, neighbour in zip(found["product"][:MOST_FINDINGS], found["nearest"], strict=False):
        contents.notes.append(finding("map.placed", name=name, nearest=neighbour))
    contents.notes.append(reading("choice.predicted_with", title=fit.title))
    title = say("map.place_title")
    layers = [
        axes.marks("spot", say("map.new"), places, list(found["product"]), colour=1),
        axes.marks("point", say("map.existing"), known.places, list(names)),
    ]
    contents.figures["map"] = axes.figure(title, None, layers)
    contents.add_table("positions", found, axes.view(title, place="summary"))
    return Result(title=title, stats=stats, **contents.fields(table.notes))
