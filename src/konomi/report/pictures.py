"""`draw`, with every kind of figure registered."""

from konomi.report import diagrams, maps
from konomi.report.drawing import draw

__all__ = ["draw"]

for drawer in (
    maps.draw_map,
    diagrams.draw_stacks,
    diagrams.draw_profiles,
    diagrams.draw_diagram,
    diagrams.draw_dendrogram,
):
    draw.register(drawer)
