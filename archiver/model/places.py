"""Points on the earth, and the places that a page or a photograph is about."""

import math
from typing import NamedTuple

EARTH_RADIUS_KM = 6371.0


class Point(NamedTuple):
    """A position in degrees of WGS 84, north and east."""

    latitude: float
    longitude: float

    @property
    def is_valid(self) -> bool:
        return abs(self.latitude) <= 90 and abs(self.longitude) <= 180

    def km_to(self, other: "Point") -> float:
        """The great-circle distance."""
        here, there = math.radians(self.latitude), math.radians(other.latitude)
        across = math.sin(math.radians(other.longitude - self.longitude) / 2)
        haversine = math.sin((there - here) / 2) ** 2 + math.cos(here) * math.cos(there) * across**2
        return 2 * EARTH_RADIUS_KM * math.asin(min(1, math.sqrt(haversine)))


class Place(NamedTuple):
    """A town, a country, or a point. A point has the name of the town that it is in, if any."""

    name: str
    #: The ISO 3166 code.
    country: str
    #: None for a country.
    latitude: float | None = None
    longitude: float | None = None
    #: The town's number in GeoNames.
    geonameid: int | None = None

    @property
    def point(self) -> Point | None:
        if self.latitude is None or self.longitude is None:
            return None
        return Point(self.latitude, self.longitude)
