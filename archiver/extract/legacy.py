"""Text from before UTF-8: guessing an undeclared charset, and undoing a wrong conversion."""

import re

from archiver.extract import language
from archiver.extract.charset import WESTERN, WESTERN_TABLE, canonical, decode

_SAMPLE_BYTES = 100_000
_MARKUP = re.compile(rb"<[^<>]*+>")
_HIGH_RUNS = re.compile(rb"[\x80-\xff]+")
_OTHER_SCRIPTS = (
    *("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "euc_kr"),
)
_LATIN_BY_LANGUAGE = {
    **dict.fromkeys(("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sr"), "windows-1250"),
    **dict.fromkeys(("et", "lt", "lv"), "windows-1257"),
    **dict.fromkeys(("az", "tr"), "windows-1254"),
}

# UTF-8 that was read as windows-1252 or ISO-8859-1, and saved again: `aÃ§Ã£o` for `ação`.
_BYTES = {
    char: byte for table in (WESTERN_TABLE, map(chr, range(256))) for byte, char in enumerate(table)
}
_TRAIL = f"[\x80-\xbf{WESTERN_TABLE[0x80:0xA0]}]"
_SURE_SIGN = re.compile(
    f"[ÃÂ][\x80-\x9f\xa1-\xaa\xac-\xba]|â[€\x80]|[ÐÑÎÄÅÈ]{_TRAIL}\\w?[ÐÑÎÏÄÅÈ]{_TRAIL}"
)
_GARBLED = re.compile(f"[\xc2-\xd1]{_TRAIL}|[\xe2-\xef]{_TRAIL}{{2}}|\xf0{_TRAIL}{{3}}")


def guess(body: bytes) -> str:
    """The likeliest charset of bytes that are not UTF-8."""
    text = _MARKUP.sub(b" ", body[:_SAMPLE_BYTES])
    runs = _HIGH_RUNS.findall(text)
    # Accents stand among plain letters, where other scripts fill whole words with high bytes.
    if sum(map(len, runs)) > 2.5 * len(runs):
        from charset_normalizer import from_bytes

        if best := from_bytes(text, cp_isolation=list(_OTHER_SCRIPTS)).best():
            label = {"cp932": "shift_jis", "cp874": "windows-874"}.get(best.encoding)
            return canonical(label or best.encoding.replace("_", "-")) or WESTERN
    charset = _LATIN_BY_LANGUAGE.get(language.detect(decode(text, WESTERN), "cld2") or "", WESTERN)
    if charset == "windows-1250" and not re.search(rb"[\x80-\x9f]", text):
        # The two differ in a few letters, and only the first has any in this range.
        return "iso-8859-2" if re.search(rb"[\xb1\xb6\xbb\xa9]\w", text) else charset
    return charset


def mend(text: str) -> str:
    """Undo mojibake that is stored in the text itself. Sound text is left as it is."""
    for _ in range(3):
        if text.isascii() or not _is_garbled(text):
            break
        text = _GARBLED.sub(_restore, text)
    return text


def _is_garbled(text: str) -> bool:
    # Looking for single characters is a hundred times as fast as the pattern.
    return any(map(text.__contains__, "ÃÂ€\x80ÐÎÄÅÈ")) and bool(_SURE_SIGN.search(text))


def _restore(garbled: re.Match[str]) -> str:
    try:
        return bytes(_BYTES[char] for char in garbled[0]).decode()
    except UnicodeDecodeError:
        return garbled[0]
