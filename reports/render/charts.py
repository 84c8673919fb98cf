"""Draws charts as inline SVG."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from archiver.cli.output import plain
from reports.common.model import Chart, ChartSeries, ChartType, Unit

_TEXT_COLOUR, _GRID_COLOUR, _GREY = "#45474d", "#e0ddd5", "#a9a69e"
#: Used after the accent colour. They are distinct under red-green colour blindness.
_COLOURS = ("#d98324", "#7fb2dd", "#7a3b69", "#2a8c7a", "#e6c84f")
_LINE_MARKERS = "osD^v"
_FONTS = "-apple-system, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif"
_MAX_LABEL_LENGTH = 30
#: Inches.
_WIDTH, _PLOT_HEIGHT, _CHAR_WIDTH = 5.8, 2.2, 0.07
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    # Labels come from the web, and must not be read as TeX.
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": _TEXT_COLOUR,
    "axes.labelcolor": _TEXT_COLOUR,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": _GRID_COLOUR,
    "xtick.color": _GREY,
    "xtick.labelcolor": _TEXT_COLOUR,
    "ytick.labelcolor": _TEXT_COLOUR,
    "ytick.left": False,
}


def svg(chart: Chart, name: str, accent: str) -> str:
    """`name` makes the chart's element ids unique within its page."""
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
        # The browser draws the text, with fonts that have the letters.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _draw(chart, accent)
        out = io.StringIO()
        figure.savefig(out, format="svg", transparent=True)
    drawing = out.getvalue()
    drawing = drawing[drawing.index("<svg") :]
    drawing = re.sub(r'<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', "", drawing, flags=re.S)
    return re.sub(r"'DejaVu Sans'[^;\"<>]*sans-serif", _FONTS, drawing)


def _draw(chart: Chart, accent: str) -> Figure:
    series, mark = chart.series, chart.series[0].mark
    palette = cycle((accent, *_COLOURS))
    colours = [_GREY if item.muted else next(palette) for item in series]
    if mark in (ChartType.BARS, ChartType.STACKS):
        bars_per_row = len(series) if mark is ChartType.BARS else 1.6
        height = len(series[0].x) * (0.12 + 0.14 * bars_per_row)
        axes = _make_axes(chart, height, left=0.3 + _CHAR_WIDTH * max(map(len, _labels(series[0]))))
        (_bars if mark is ChartType.BARS else _stacks)(axes, chart, colours)
    else:
        axes = _make_axes(chart, _PLOT_HEIGHT, left=0.8)
        (_columns if mark is ChartType.COLUMNS else _lines)(axes, chart, colours)
    if len(series) > 1:
        handles = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        axes.figure.legend(
            [handles[str(number)] for number in range(len(series))],
            [_shorten(item.label, 36) for item in series],
            loc="upper left",
            ncols=_legend_columns(series),
            frameon=False,
            handlelength=1.2,
            columnspacing=1.4,
            borderaxespad=0,
        )
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _make_axes(chart: Chart, height: float, left: float) -> Axes:
    # Margins are computed here, since matplotlib's own layout would draw each chart twice.
    legend_rows = -(-len(chart.series) // _legend_columns(chart.series))
    top, bottom = (0.22 + 0.22 * legend_rows if len(chart.series) > 1 else 0.15), 0.65
    total_height = top + height + bottom
    figure = Figure(figsize=(_WIDTH, total_height))
    right = 0.55 if chart.series[0].mark is ChartType.BARS else 0.25
    return figure.add_axes(
        (left / _WIDTH, bottom / total_height, 1 - (left + right) / _WIDTH, height / total_height)
    )


def _legend_columns(series: Sequence[ChartSeries]) -> int:
    widths = [0.5 + _CHAR_WIDTH * len(_shorten(item.label, 36)) for item in series]
    return len(series) if sum(widths) <= _WIDTH else max(1, int(_WIDTH / max(widths)))


def _grouped_bars(chart: Chart) -> Iterator[tuple[int, Any, Any, float]]:
    """For each series: its number, its bars' positions, their values and their thickness."""
    thickness = 0.78 / len(chart.series)
    for number, series in enumerate(chart.series):
        shift = (number - (len(chart.series) - 1) / 2) * thickness
        yield number, np.arange(len(series.x)) + shift, _values(series.y), thickness


def _columns(axes: Axes, chart: Chart, colours: list[str]) -> None:
    for number, positions, values, thickness in _grouped_bars(chart):
        axes.bar(positions, values, thickness * 0.92, color=colours[number], label=str(number))
    labels = _labels(chart.series[0])
    if max(map(len, labels)) * len(labels) * _CHAR_WIDTH > _WIDTH - 1.3:
        labels = [label.replace("–", "–\n") if len(label) > 6 else label for label in labels]
    axes.set_xticks(range(len(labels)), labels)
    axes.tick_params(bottom=False)
    _style_vertical(axes, chart)


def _bars(axes: Axes, chart: Chart, colours: list[str]) -> None:
    for number, positions, values, thickness in _grouped_bars(chart):
        bars = axes.barh(
            positions, values, thickness * 0.9, color=colours[number], label=str(number)
        )
        shown = ["" if v is None else chart.unit.show(v) for v in chart.series[number].y]
        axes.bar_label(bars, shown, padding=3, fontsize=8)
    _style_horizontal(axes, chart)


def _stacks(axes: Axes, chart: Chart, colours: list[str]) -> None:
    start = np.zeros(len(chart.series[0].x))
    for number, series in enumerate(chart.series):
        values = np.nan_to_num(_values(series.y))
        positions = range(len(start))
        axes.barh(positions, values, 0.7, start, color=colours[number], label=str(number))
        start = start + values
    _style_horizontal(axes, chart)


def _lines(axes: Axes, chart: Chart, colours: list[str]) -> None:
    for number, series in enumerate(chart.series):
        marker = _LINE_MARKERS[number % len(_LINE_MARKERS)]
        style: dict[str, Any] = {"color": colours[number], "label": str(number), "clip_on": False}
        if series.mark is ChartType.POINTS:
            style |= {"linestyle": "none", "marker": marker, "markersize": 5.5, "zorder": 3}
        elif len(series.x) < 20:
            style |= {"marker": marker, "markersize": 4.5}
        axes.plot(series.x, _values(series.y), **style)
        if series.upper:
            axes.vlines(series.x, _values(series.y), _values(series.upper), colours[number], lw=1)
    if chart.logarithmic_x:
        _logarithmic(axes)
    axes.xaxis.set_major_formatter(lambda value, _: Unit.NUMBER.show(value))
    _style_vertical(axes, chart)
    if chart.unit is Unit.SHARE:
        axes.set_ylim(0, 1)


def _logarithmic(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1,) if high > low * 3000 else (1, 2, 5)))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _style_vertical(axes: Axes, chart: Chart) -> None:
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_ylim(bottom=0)
    axes.spines["left"].set_visible(False)
    _scale(axes.yaxis, chart.unit)
    highest = max(axes.get_yticks())
    axes.set_ylim(top=min(1, highest) if chart.unit is Unit.SHARE else highest)


def _style_horizontal(axes: Axes, chart: Chart) -> None:
    labels = _labels(chart.series[0])
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.y_label, ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlim(0, min(1, axes.get_xlim()[1]) if chart.unit is Unit.SHARE else None)
    _scale(axes.xaxis, chart.unit)


def _scale(axis: Any, unit: Unit) -> None:
    axis.grid(True)
    axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=unit is Unit.COUNT))
    axis.set_major_formatter(lambda value, _: re.sub(r"[.,]0 ", " ", unit.show(value)))


def _values(values: Sequence[float | None]) -> Any:
    return np.array(values, dtype=float)


def _labels(series: ChartSeries) -> list[str]:
    return [_shorten(label, _MAX_LABEL_LENGTH) for label in series.x]


def _shorten(label: object, length: int) -> str:
    text = plain(label)
    return text if len(text) <= length else text[: length - 1] + "…"
