"""Median time against size, on logarithmic axes, as SVG."""

import math
from html import escape

from benchmarks.speed.targets import TITLES, Results, series

_COLOURS = {
    "cold": "#000000",
    "cli": "#d55e00",
    "cli-daemon": "#e69f00",
    "remember": "#cc79a7",
    "changed": "#777777",
    "save": "#882255",
    "pack": "#009e73",
    "hybrid": "#56b4e9",
    "search": "#0072b2",
}
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 490, 40, 420


def plot(results: Results) -> str:
    lines = {name: points for name in _COLOURS if (points := series(name, results))}
    sizes = sorted({point.size for points in lines.values() for point in points}) or [1]
    powers = [math.log10(point.median) for points in lines.values() for point in points] or [0]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def x(size: int) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(size / sizes[0]) / (math.log(sizes[-1] / sizes[0]) or 1))

    def y(ms: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (math.log10(ms) - low) / (high - low))

    parts = ['<rect width="100%" height="100%" fill="white"/>', _text(_LEFT, 22, "Median time against vault size")]
    for ms in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{_LEFT} {y(ms)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 10, y(ms) + 4, f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s", "end"))
    parts += [_text(x(size), _BOTTOM + 22, f"{size:,} files", "middle") for size in sizes]
    label = 0
    for name, points in sorted(lines.items(), key=lambda line: -line[1][-1].median):
        colour, places = _COLOURS[name], [(x(point.size), y(point.median)) for point in points]
        path = " ".join(f"{across},{down}" for across, down in places)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{across}" cy="{down}" r="3" fill="{colour}"/>' for across, down in places]
        label = max(places[-1][1] + 4, label + 15)
        parts.append(_text(_RIGHT + 12, label, TITLES[name].replace("`", ""), colour=colour))
    shape = f'viewBox="0 0 780 {max(_BOTTOM + 40, label + 10)}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {shape}>', *parts, "</svg>\n"])


def _text(x: int, y: int, words: str, anchor: str = "start", colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
