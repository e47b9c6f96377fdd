"""Native, editable charts on a slide."""

import io
from typing import Any

import xlsxwriter
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
)
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Pt

from konomi.core.figures import Values
from konomi.report import charts
from konomi.report.canvas import QUIET, RULE
from konomi.report.charts import Chart, Trace
from konomi.report.sheets import text_stays_text

KINDS = {
    "bars": XL_CHART_TYPE.BAR_CLUSTERED,
    "stacks": XL_CHART_TYPE.BAR_STACKED,
    "lines": XL_CHART_TYPE.LINE_MARKERS,
    "scatter": XL_CHART_TYPE.XY_SCATTER_LINES,
}
SMALLEST_LABELLED = 0.04
Area = tuple[int, int, int, int]  # left, top, width and height


def rgb(colour: str) -> RGBColor:
    return RGBColor.from_string(colour[1:])


class _InertText:
    """The workbook behind a chart, which python-pptx would write with `=1+1` as a formula."""

    _workbook_writer: Any

    @property
    def xlsx_blob(self) -> bytes:
        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            self._workbook_writer._populate_worksheet(book, text_stays_text(book.add_worksheet()))
        return buffer.getvalue()


class _Categories(_InertText, CategoryChartData):
    pass


class _Points(_InertText, XyChartData):
    pass


def _element(tag: str, inside: str) -> Any:
    return parse_xml(f"<{tag} {nsdecls('c', 'a')}>{inside}</{tag}>")


def _data(chart: Chart) -> Any:
    if chart.kind != "scatter":
        data: Any = _Categories(chart.number_format)
        data.categories = chart.categories
        for trace in chart.traces:
            data.add_series(trace.name, trace.y)
        return data
    data = _Points()
    for trace in chart.traces:
        series = data.add_series(trace.name or " ")
        for x, y in zip(trace.x, trace.y, strict=True):
            series.add_data_point(x, y)
    return data


def _add_errors(series: Any, errors: tuple[Values, Values], scatter: bool) -> None:
    def listed(side: str, values: Values) -> str:
        points = "".join(
            f'<c:pt idx="{at}"><c:v>{value or 0}</c:v></c:pt>' for at, value in enumerate(values)
        )
        count = f'<c:formatCode>General</c:formatCode><c:ptCount val="{len(values)}"/>'
        return f"<c:{side}><c:numLit>{count}{points}</c:numLit></c:{side}>"

    kind = (
        '<c:errDir val="y"/>' * scatter
        + '<c:errBarType val="both"/><c:errValType val="cust"/><c:noEndCap val="1"/>'
    )
    ink = '<a:solidFill><a:srgbClr val="1C2430"/></a:solidFill>'
    line = f'<c:spPr><a:ln w="9525">{ink}</a:ln></c:spPr>'
    series._element.find(qn("c:xVal" if scatter else "c:cat")).addprevious(
        _element("c:errBars", kind + listed("plus", errors[1]) + listed("minus", errors[0]) + line)
    )


def _style_bars(series: Any, trace: Trace, chart: Chart, own_colours: bool) -> None:
    series.invert_if_negative = False
    if own_colours or chart.kind == "stacks":
        series.format.fill.solid()
        series.format.fill.fore_color.rgb = rgb(
            "#56b4e9" if len(chart.traces) == 1 else trace.colour
        )
    labels = series.data_labels
    labels.show_value, labels.number_format_is_linked = (
        (len(chart.traces) * len(chart.categories) <= 60 and not trace.errors)
        or chart.kind == "stacks",
        False,
    )
    labels.number_format = (
        f'[<{SMALLEST_LABELLED}]"";{chart.number_format}'
        if chart.kind == "stacks"
        else chart.number_format
    )
    if chart.kind == "bars":
        labels.position = XL_LABEL_POSITION.OUTSIDE_END


def _style_points(series: Any, trace: Trace) -> None:
    series.smooth, line, marker = False, series.format.line, series.marker
    if trace.line:
        line.color.rgb, line.width = rgb(trace.colour), Pt(trace.line)
        if trace.arrow:
            line._ln.append(parse_xml(f'<a:tailEnd {nsdecls("a")} type="triangle"/>'))
    else:
        line.fill.background()
    marker.style = XL_MARKER_STYLE[(trace.marker or "none").upper()]
    if trace.marker:
        marker.size, marker.format.line.color.rgb = trace.size, rgb(trace.colour)
        marker.format.fill.solid()
        marker.format.fill.fore_color.rgb = rgb(trace.colour)
    for at, (text, side) in enumerate(trace.labels):
        if text:
            label = series.points[at].data_label
            run = label.text_frame.paragraphs[0].add_run()
            run.text, run.font.size, label.position = (
                text,
                Pt(charts.LABEL_SIZE),
                XL_LABEL_POSITION[side.upper()],
            )
            label.text_frame.word_wrap = False
    for shown in series._element.findall(f"{qn('c:dLbls')}/{qn('c:showVal')}"):
        shown.set("val", "0")


def add_chart(slide: Any, chart: Chart, area: Area, own_colours: bool) -> None:
    drawn = slide.shapes.add_chart(KINDS[chart.kind], *area, _data(chart)).chart
    lying, plot = chart.kind in ("bars", "stacks"), drawn.plots[0]
    drawn.has_title, plot.vary_by_categories = False, False
    drawn.font.size = Pt(
        min(13, max(8, area[3] / Pt(1) / (len(chart.categories) * 1.7 + 4))) if lying else 12
    )
    for series, trace in zip(plot.series, chart.traces, strict=True):
        if lying:
            _style_bars(series, trace, chart, own_colours)
        else:
            _style_points(series, trace)
        if trace.errors:
            _add_errors(series, trace.errors, not lying)
    for at, axis in enumerate((drawn.category_axis, drawn.value_axis)):
        axis.has_major_gridlines = bool(at) or chart.kind == "scatter"
        if axis.has_major_gridlines:
            axis.major_gridlines.format.line.color.rgb = rgb(RULE)
        axis.format.line.color.rgb = rgb(QUIET)
        axis.tick_label_position = (
            XL_TICK_LABEL_POSITION.HIGH if lying and at else XL_TICK_LABEL_POSITION.LOW
        )
        if chart.titles[at]:
            run = axis.axis_title.text_frame.paragraphs[0].add_run()
            run.text, run.font.size, run.font.bold = chart.titles[at], Pt(12), False
        if chart.bounds:
            axis.minimum_scale, axis.maximum_scale, axis.major_unit = chart.bounds[at]
    (
        drawn.value_axis.tick_labels.number_format,
        drawn.value_axis.tick_labels.number_format_is_linked,
    ) = chart.number_format, False
    if lying:
        drawn.category_axis.reverse_order, plot.gap_width = True, 40
        drawn.value_axis.maximum_scale = 1 if chart.kind == "stacks" else None
    hidden = [at for at, own in enumerate(chart.traces) if not own.in_legend]
    drawn.has_legend = len(chart.traces) - len(hidden) > 1
    if drawn.has_legend:
        drawn.legend.position, drawn.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
        for at in hidden[::-1]:
            drawn.legend._element.find(qn("c:legendPos")).addnext(
                _element("c:legendEntry", f'<c:idx val="{at}"/><c:delete val="1"/>')
            )
    if chart.kind == "scatter":
        _fix_shape(drawn._chartSpace.chart.plotArea, area, chart.width)


def _fix_shape(plot: Any, area: Area, wide: float) -> None:
    """A map's two axes have one scale only while the plot keeps the shape that its bounds
    assume.
    """
    scale = min(0.88 * area[2] / wide, 0.8 * area[3] / charts.HEIGHT)
    width, height = scale * wide / area[2], scale * charts.HEIGHT / area[3]
    modes = '<c:layoutTarget val="inner"/><c:xMode val="edge"/><c:yMode val="edge"/>'
    place = f'<c:x val="{(1.06 - width) / 2}"/><c:y val="0.08"/>'
    place += f'<c:w val="{width}"/><c:h val="{height}"/>'
    for old in plot.findall(qn("c:layout")):
        plot.remove(old)
    plot.insert(0, _element("c:layout", f"<c:manualLayout>{modes}{place}</c:manualLayout>"))
