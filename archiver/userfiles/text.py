"""Text files as people's editors and spreadsheets save them: in Unicode or in Windows-1252."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import ArchiverError, UsageError

_ACCENTED = "[À-ÖØ-öø-ÿŒœŠšŽžŸ]"
_SYMBOL = "[‚ƒ†‡ˆ‰˜¢£¤¥¦§¨©¬¯±²³µ¶¸¹¼½¾×÷]"
#: Sequences in no Western European word. Any bytes can be read as Windows-1252, so only
#: these show that they were in another code page.
_GARBLED = re.compile(
    rf"\ufffd|{_ACCENTED}{{4}}|\b{_ACCENTED}{{3}}\b"
    rf"|{_ACCENTED}{_SYMBOL}|{_SYMBOL}{_ACCENTED}|[a-z]{_SYMBOL}[a-z]"
)


@dataclass(frozen=True, slots=True)
class TextFile:
    """The decoded content of a user's file."""

    name: str
    #: With `\n` ending each line.
    text: str
    is_unicode: bool

    @classmethod
    def decode(cls, name: str, raw: bytes) -> "TextFile":
        # Statistical detectors misread lists of addresses, which hold too few words.
        try:
            text, is_unicode = raw.decode(json.detect_encoding(raw)), True
        except UnicodeDecodeError:
            text, is_unicode = raw.decode("cp1252", "replace"), False
        text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
        return cls(name, text.rstrip("\x1a"), is_unicode)

    def check_words(self, line: int, words: str) -> None:
        """Refuse the file if this part of it shows that it was misread."""
        if not self.is_unicode and _GARBLED.search(words):
            raise self.wrong_encoding(line)

    def wrong_encoding(self, line: int) -> UsageError:
        return UsageError(
            f"{self.name}, line {line}: the file's encoding is not UTF-8, and this line does not "
            'look like Windows-1252. Save the file as UTF-8 ("CSV UTF-8" in Excel), and try again.'
        )


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ArchiverError(f"Cannot read {path}: {error.strerror}.") from None


def decode_text(raw: bytes, name: str = "Standard input") -> str:
    """The whole text. Raises if any line of it is in an encoding that is not supported."""
    file = TextFile.decode(name, raw)
    for number, line in enumerate(file.text.split("\n"), 1):
        file.check_words(number, line)
    return file.text


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), str(path))
