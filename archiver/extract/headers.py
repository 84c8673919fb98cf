"""The links and the robots directives in a response's headers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from archiver.extract.links import Link, of_refresh, of_relation, resolve

#: The product token of a crawler that its operator has not named.
ROBOT = "archiver"

_LINK = re.compile(r"""<([^<>]*+)>((?:[^,"<]++|"[^"]*+")*+)""")
_RELATION = re.compile(r""";\s*+rel\s*+=\s*+(?:"([^"]*)|([^\s;]*))""", re.I)
_DIRECTIVES_WITH_VALUES = (
    "unavailable_after",
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
)


@dataclass(frozen=True, slots=True)
class RobotsDirectives:
    """The directives of robots meta tags or of X-Robots-Tag headers."""

    nofollow: bool = False
    noindex: bool = False

    @classmethod
    def of(cls, directives: str) -> "RobotsDirectives":
        # `max-image-preview: none` is one directive, and not the directive `none`.
        words = re.findall(r"[^\s,;:]+(?::\s*[^\s,;]*)?", directives.lower())
        return cls("none" in words or "nofollow" in words, "none" in words or "noindex" in words)

    def __or__(self, other: "RobotsDirectives") -> "RobotsDirectives":
        return RobotsDirectives(self.nofollow or other.nofollow, self.noindex or other.noindex)


NO_RULES = RobotsDirectives()


def robots_header(values: Iterable[str], token: str = ROBOT) -> RobotsDirectives:
    """Read X-Robots-Tag headers. Directives after another crawler's name are ignored."""
    rules = NO_RULES
    for value in values:
        robot = token
        for directive in value.lower().split(","):
            name, colon, rest = directive.strip().partition(":")
            if colon and name not in _DIRECTIVES_WITH_VALUES and " " not in name:
                robot, directive = name, rest
            if robot in (token, "*", "robots"):
                rules |= RobotsDirectives.of(directive)
    return rules


def header_links(link_values: Iterable[str], refresh: str | None, url: str) -> list[Link]:
    """The targets of the Link and Refresh headers of the response from `url`."""
    found = [of_refresh(refresh)] if refresh else []
    for value in link_values:
        for target, parameters in _LINK.findall(value):
            relation = _RELATION.search(parameters)
            found.append(of_relation(target, (relation and (relation[1] or relation[2])) or ""))
    return resolve(filter(None, found), url) if found else []
