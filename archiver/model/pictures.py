"""What is known of a picture from its bytes alone."""

from enum import StrEnum
from typing import NamedTuple

SVG = "image/svg+xml"
#: A larger file is not read, and so not searched.
MAX_BYTES = 30_000_000
_MAX_SVG_THUMBNAIL = 2_000_000


class PictureSize(StrEnum):
    """Classes of area, with the limits that Arquivo.pt uses."""

    SMALL = "small"
    MEDIUM = "medium"
    LARGE = "large"


class PictureContent(NamedTuple):
    """One content. One that is no picture, or is too large to read, has no type."""

    mime: str = ""
    width: int = 0
    height: int = 0
    #: The titles, captions, keywords and credits that the file holds.
    metadata: str = ""
    #: Empty if its pixels were not decoded. See `archiver.extract.pictures.fingerprints`.
    fingerprint: str = ""
    #: Where its EXIF says that it was taken.
    latitude: float | None = None
    longitude: float | None = None

    @property
    def is_searched(self) -> bool:
        """Icons, bullets, rules and spacers are not."""
        return max(self.width, self.height) > 32 and min(self.width, self.height) > 8

    @property
    def size(self) -> PictureSize:
        area = self.width * self.height
        if area <= 256 * 256:
            return PictureSize.SMALL
        return PictureSize.MEDIUM if area <= 900 * 900 else PictureSize.LARGE

    def has_thumbnail(self, file_size: int) -> bool:
        return file_size <= _MAX_SVG_THUMBNAIL if self.mime == SVG else bool(self.fingerprint)
