"""The demo's pictures: landscapes drawn as SVG or JPEG, each decided by its name."""

import io
import math
import random
from functools import cache

from PIL import Image, ImageDraw

_WIDTH, _HEIGHT = 900, 280
_SKIES = (("#f6d8ae", "#fdf3e1"), ("#a9cfe8", "#eef6fb"), ("#e9b8a8", "#fbe9d7"))

BADGE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="18" height="18">'
    '<circle cx="9" cy="9" r="8" fill="#c9a227"/><circle cx="12" cy="7" r="6" fill="#fff"/></svg>'
)


def landscape(name: str, colour: str) -> str:
    rng = random.Random(name)
    top, horizon = rng.choice(_SKIES)
    hills = "".join(_hill(rng, colour, layer) for layer in range(4))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'viewBox="0 0 {_WIDTH} {_HEIGHT}"><linearGradient id="sky" x2="0" y2="1">'
        f'<stop stop-color="{top}"/><stop offset="1" stop-color="{horizon}"/></linearGradient>'
        '<rect width="100%" height="100%" fill="url(#sky)"/>'
        f'<circle cx="{rng.randint(100, 800)}" cy="70" r="34" fill="#fffbea"/>{hills}</svg>'
    )


@cache
def photograph(name: str, width: int) -> bytes:
    """The same name gives the same view, at any width."""
    rng = random.Random(name)
    top, horizon = (Image.new("RGB", (1800, 1000), colour) for colour in rng.choice(_SKIES))
    view = Image.composite(horizon, top, Image.linear_gradient("L").resize((1800, 1000)))
    draw = ImageDraw.Draw(view, "RGBA")
    draw.circle((rng.randint(200, 1600), 220), 90, "#fffbea")
    for level in range(380, 800, 130):
        phase, length = rng.uniform(0, 6), rng.uniform(150, 400)
        ridge = [(x, level + 70 * math.sin(x / length + phase)) for x in range(0, 1801, 10)]
        draw.polygon([(0, 1000), *ridge, (1800, 1000)], "#2f5d5060")
    for _ in range(14):
        x, y, size = rng.randrange(1800), rng.randint(800, 1000), rng.randint(30, 70)
        draw.polygon([(x - size, y), (x, y - 4 * size), (x + size, y)], "#17382c")
    output = io.BytesIO()
    view.resize((width, width * 5 // 9)).save(output, "JPEG")
    return output.getvalue()


def _hill(rng: random.Random, colour: str, layer: int) -> str:
    level, phase, length = 125 + 38 * layer, rng.uniform(0, 6), rng.uniform(90, 190)
    ridge = " ".join(
        f"{x},{level + 22 * math.sin(x / length + phase) + 7 * math.sin(x / 41 + phase * 3):.0f}"
        for x in range(0, _WIDTH + 1, 10)
    )
    points = f"0,{_HEIGHT} {ridge} {_WIDTH},{_HEIGHT}"
    return f'<polygon points="{points}" fill="{colour}" opacity="{0.2 + 0.15 * layer:.2f}"/>'
