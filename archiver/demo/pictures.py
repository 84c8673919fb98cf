"""The demo's pictures: landscapes drawn as SVG, each decided by its name."""

import math
import random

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


def _hill(rng: random.Random, colour: str, layer: int) -> str:
    level, phase, length = 125 + 38 * layer, rng.uniform(0, 6), rng.uniform(90, 190)
    ridge = " ".join(
        f"{x},{level + 22 * math.sin(x / length + phase) + 7 * math.sin(x / 41 + phase * 3):.0f}"
        for x in range(0, _WIDTH + 1, 10)
    )
    points = f"0,{_HEIGHT} {ridge} {_WIDTH},{_HEIGHT}"
    return f'<polygon points="{points}" fill="{colour}" opacity="{0.2 + 0.15 * layer:.2f}"/>'
