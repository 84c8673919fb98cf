"""Request parameters that differ at each visit, and do not select what is returned.

pywb's general rule ignores the whole query of any URL with a file extension, so it answers
`list.json?page=2` with page 1. Here a parameter is ignored only if its value shows why it varies.
"""

import json
import re
import time
from collections.abc import Iterator
from urllib.parse import parse_qsl

from archiver.model.tracking import without_tracking

Parameters = list[tuple[str, str]]

#: A function name for a JSONP response, which is safe to write into a script.
CALLBACK_VALUE = re.compile(r"[A-Za-z_$][\w$.\[\]]{0,150}", re.ASCII)
_CALLBACK = re.compile(r"\w*callback|jsonp\w*|cb", re.I)
_CACHE_BUSTER = re.compile(
    r"_*(?:t|ts|time|timestamp|now|r|rnd|rand|random|dc|z|ord|cache|no_?cache|\w*bust\w*|)", re.I
)
_TOKEN = re.compile(r"_*(?:\w*nonce|[cx]srf\w*|authenticity_token|request_?id)|_token", re.I)
#: These select content even if their value is the present time.
_SELECTOR = re.compile(r".*(?:id|before|after|since|until|from|to|start|end|cursor|page)", re.I)
_UNIX_TIME = re.compile(r"([12]\d{9})(?:\d{3})?(?:\.\d+)?|([89]\d{8})\d{3}", re.ASCII)
_RANDOM_FRACTION = re.compile(r"0\.\d{12,}", re.ASCII)
_LONG_NUMBER = re.compile(r"\d{4,}(?:\.\d+)?", re.ASCII)
_RANDOM_NAME = re.compile(r"_*(?:rnd|rand|random|ord|no_?cache|\w*bust\w*)", re.I)
_SAME_VISIT_SECONDS = 3600


def is_callback(name: str, value: str) -> bool:
    return bool(_CALLBACK.fullmatch(name) and CALLBACK_VALUE.fullmatch(value))


def may_vary(name: str, value: str) -> bool:
    """Whether the parameter would be ignored for some capture."""
    return is_callback(name, value) or _varies(name, value, None)


def stable(parameters: Parameters, captured: float) -> Parameters:
    """The parameters that select the response, for a capture made at this Unix time."""
    kept = (
        (name, "" if is_callback(name, value) else value)
        for name, value in parameters
        if is_callback(name, value) or not _varies(name, value, captured)
    )
    return sorted(kept, key=lambda pair: pair[0])


def _varies(path: str, value: str, captured: float | None) -> bool:
    name = path.rpartition("/")[2]
    if not value and (_UNIX_TIME.fullmatch(name) or _RANDOM_FRACTION.fullmatch(name)):
        return True
    if _TOKEN.fullmatch(name) or not without_tracking(f"?{name}={value}"):
        return True
    if _RANDOM_NAME.fullmatch(name):
        return bool(_LONG_NUMBER.fullmatch(value) or _RANDOM_FRACTION.fullmatch(value))
    is_named = bool(_CACHE_BUSTER.fullmatch(name))
    if _RANDOM_FRACTION.fullmatch(value):
        return is_named or name in ("v", "x")
    if not (found := _UNIX_TIME.fullmatch(value)) or _SELECTOR.fullmatch(name):
        return False
    # An archived page's clock starts at its capture's time, and a worker's shows the present.
    return (is_named or captured is None) or any(
        abs(int(found[1] or found[2]) - now) < _SAME_VISIT_SECONDS
        for now in (captured, time.time())
    )


def of_query(query: str) -> Parameters:
    return parse_qsl(query, keep_blank_values=True, encoding="latin-1")


def of_body(content_type: str, body: bytes) -> Parameters | None:
    """The fields of a form, or the values in JSON by their paths. None for any other body."""
    if body.lstrip().startswith((b"{", b"[")):
        try:
            return list(_flattened("", json.loads(body)))
        except (ValueError, RecursionError):
            return None
    is_form = content_type.lower().startswith("application/x-www-form-urlencoded")
    return of_query(body.decode("latin-1")) if is_form else None


def _flattened(path: str, value: object) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict | list) and len(path) < 200:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{path}/{name}", item)
    else:
        yield path, value if isinstance(value, str) else json.dumps(value)
