"""Perceptual fingerprints, which change little when a picture is resized or compressed again.

One is written in hex: 256 bits from the lowest frequencies of the picture's cosine transform, and
then its colours on a grid of 4 by 4.
"""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE = 64
_FREQUENCIES = 16
_HASH_DIGITS, _BAND_DIGITS = 64, 4
_MAX_BITS_CHANGED, _MAX_COLOUR_CHANGE = 28, 6

_steps = np.arange(_FREQUENCIES)
_COSINES = np.cos(np.pi * np.outer(_steps, np.arange(SIDE) + 0.5) / SIDE)
#: Amplitudes fall as frequencies rise, and this evens them out.
_WEIGHTS = np.add.outer(_steps, _steps)
#: Each band of 16 bits gets one coefficient from every row and every column.
_ORDER = [row * 16 + (row + band) % 16 for band in range(16) for row in range(16)]
#: Weighted amplitudes below this are the noise of compression.
_NOISE = 500


def of(picture: "Image") -> str:
    from PIL.Image import Resampling

    square = picture.resize((SIDE, SIDE), Resampling.BILINEAR)
    amplitudes = _COSINES @ np.asarray(square.convert("L")) @ _COSINES.T * _WEIGHTS
    # Not the median: in a plain or symmetric picture that is 0, as half of the amplitudes are.
    bits = amplitudes.ravel()[_ORDER] > max(0.2 * np.abs(amplitudes).mean(), _NOISE)
    return (np.packbits(bits).tobytes() + square.reduce(SIDE // 4).tobytes()).hex()


def bands(fingerprint: str) -> list[str]:
    """Terms of which a copy nearly always has some. A picture of one colour has none."""
    starts = range(0, len(fingerprint[:_HASH_DIGITS]), _BAND_DIGITS)
    parts = (fingerprint[start : start + _BAND_DIGITS] for start in starts)
    return [f"band{number:x}{part}" for number, part in enumerate(parts) if int(part, 16)]


def are_alike(one: str, other: str) -> bool:
    changed = int(one[:_HASH_DIGITS], 16) ^ int(other[:_HASH_DIGITS], 16)
    colours = zip(*(bytes.fromhex(each[_HASH_DIGITS:]) for each in (one, other)), strict=True)
    changes = [abs(a - b) for a, b in colours]
    is_same_colour = sum(changes) <= _MAX_COLOUR_CHANGE * len(changes)
    return changed.bit_count() <= _MAX_BITS_CHANGED and is_same_colour
