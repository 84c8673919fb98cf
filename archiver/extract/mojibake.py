"""Repairing mojibake: text that was decoded in the wrong charset and saved again."""

import re

from archiver.extract.charset import WESTERN_TABLE

# UTF-8 that was read as windows-1252 or ISO-8859-1, and saved again: `aÃ§Ã£o` for `ação`.
_BYTES = {
    char: byte for table in (WESTERN_TABLE, map(chr, range(256))) for byte, char in enumerate(table)
}
_TRAIL = f"[\x80-\xbf{WESTERN_TABLE[0x80:0xA0]}]"
_CERTAINLY_GARBLED = re.compile(
    f"[ÃÂ][\x80-\x9f\xa1-\xaa\xac-\xba]|â[€\x80]|[ÐÑÎÄÅÈ]{_TRAIL}\\w?[ÐÑÎÏÄÅÈ]{_TRAIL}"
)
#: Every match of that begins so, and this is found in a fraction of the time.
_LEAD_AND_TRAIL = re.compile(f"[ÃÂâÐÑÎÄÅÈ]{_TRAIL}")
_GARBLED = re.compile(f"[\xc2-\xd1]{_TRAIL}|[\xe2-\xef]{_TRAIL}{{2}}|\xf0{_TRAIL}{{3}}")


def repair_mojibake(text: str) -> str:
    """Undo up to three wrong conversions. Correct text is unchanged."""
    for _ in range(3):
        if text.isascii() or not _is_garbled(text):
            break
        text = _GARBLED.sub(_restore, text)
    return text


def _is_garbled(text: str) -> bool:
    # Looking for single characters is a hundred times as fast as the pattern.
    if not any(map(text.__contains__, "ÃÂ€\x80ÐÎÄÅÈ")):
        return False
    return bool(_LEAD_AND_TRAIL.search(text) and _CERTAINLY_GARBLED.search(text))


def _restore(garbled: re.Match[str]) -> str:
    try:
        return bytes(_BYTES[char] for char in garbled[0]).decode()
    except UnicodeDecodeError:
        return garbled[0]
