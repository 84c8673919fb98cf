"""Fuzzy matching: finding the capture of a request that differs from it only in what varies."""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, takewhile
from typing import Any

from cachetools import LRUCache

from archiver.catalog.similar import CandidateQuery
from archiver.model.capture import Capture, RecordLocation
from archiver.model.dates import to_datetime
from archiver.urls import KeyRange, normalize, surt_key, typed_url
from archiver.view import View
from archiver.warc.requests import ArchivedRequest
from replay.wayback import volatile

#: The services for which pywb's own rules are used. Its others ignore a whole CDN's queries.
_PYWB_SITES = (
    *("com,youtube)", "com,youtube-nocookie)", "com,googlevideo,", "com,vimeo,", "com,vimeocdn,"),
    *("com,sndcdn,", "com,twitter)", "com,facebook)/ajax/ufi/"),
)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
#: A larger body must match exactly.
_MAX_FUZZY_BODY = 64 << 10
_MAX_KEY_PARTS = 20
_Search = tuple[CandidateQuery, Callable[[Capture], bool]]


@dataclass(frozen=True)
class RequestBody:
    """The method and body of a request that is not a GET."""

    method: str
    content_type: str
    data: bytes

    @cached_property
    def key(self) -> str | None:
        return ArchivedRequest(self.method, self.content_type, [self.data]).key()

    @cached_property
    def fields(self) -> volatile.Parameters | None:
        is_small = len(self.data) <= _MAX_FUZZY_BODY
        return volatile.of_body(self.content_type, self.data) if is_small else None


def similar_capture(view: View, url: str, at: str, *, is_embed: bool) -> Capture | None:
    """The capture for a GET of a URL that is not archived. Raises `Blocked`."""
    url = typed_url(url)
    # A page is only ever matched with itself under another session id.
    searches = [_other_session(url)]
    for query, matches in _similar_urls(url, "GET", is_embed=is_embed):
        searches.append((query, matches if is_embed else _unless_a_page(matches)))
    return _first(view, url, at, searches)


def response_to(view: View, url: str, at: str, body: RequestBody) -> Capture | None:
    """The capture of a request with this method and body. Raises `Blocked`."""
    url = typed_url(url)
    keys = KeyRange.exactly(surt_key(url))
    may_vary = any(volatile.may_vary(*field) for field in body.fields or ())

    def has_body(capture: Capture) -> bool:
        # An earlier release did not key the requests that it imported.
        if capture.request_key == body.key or (capture.request_key and not may_vary):
            return capture.request_key == body.key
        if not (sent := _captured_request(view, capture)):
            return False
        key, fields = sent
        return key == body.key or (may_vary and _are_alike(body.fields, fields, capture))

    def both(matches: Callable[[Capture], bool]) -> Callable[[Capture], bool]:
        return lambda capture: matches(capture) and has_body(capture)

    searches: list[_Search] = [
        (CandidateQuery(keys, body.method, request_key=body.key), has_body),
        (CandidateQuery(keys, body.method), has_body),
    ]
    for query, matches in _similar_urls(url, body.method, is_embed=True):
        keyed = CandidateQuery(query.keys, body.method, query.key_parts, body.key)
        searches += [(keyed, matches), (query, both(matches))]
    return _first(view, url, at, searches)


def names_a_callback(url: str) -> bool:
    return "?" in url and any(volatile.is_callback(*parameter) for parameter in _query_of(url))


def with_requested_callback(body: bytes, captured_url: str, url: str) -> bytes:
    """A JSONP response that calls the function that `url` names."""
    captured = dict(_query_of(captured_url))
    for name, new in _query_of(url):
        old = captured.get(name, new)
        if old != new and volatile.is_callback(name, new) and volatile.is_callback(name, old):
            # It may be named twice before the data: `typeof f === 'function' && f({…})`.
            word = rb"(?<![\w$.])" + re.escape(old.encode()) + rb"(?![\w$])"
            if call := re.search(word + rb"\s*\(", body[:1000]):
                return re.sub(word, new.encode(), body[: call.end()]) + body[call.end() :]
    return body


def _first(view: View, url: str, at: str, searches: list[_Search]) -> Capture | None:
    for query, matches in searches:
        if capture := view.nearest_matching(query, at, matches):
            # A rule on the URL that was asked for holds too, with or without what varies.
            keys = surt_key(url), _stable_key(url), _stable_key(capture.url)
            asked = (replace(capture, urlkey=key, sha256=None) for key in keys)
            if hidden := [each for each in asked if not view.access_filter.admits(each)]:
                raise view.refusal(hidden[0], url)
            return capture
    return None


def _other_session(url: str) -> _Search:
    key = surt_key(normalize(url) or url)
    path = surt_key((normalize(url) or url).partition("?")[0])
    query = CandidateQuery(KeyRange.starting(path + ";jsessionid="))
    return query, lambda c: not c.redirect and surt_key(normalize(c.url) or c.url) == key


def _similar_urls(url: str, method: str, *, is_embed: bool) -> Iterator[_Search]:
    key, parameters = surt_key(url), _query_of(url)
    path, _, query = key.partition("?")
    if any(volatile.may_vary(*parameter) for parameter in parameters):
        pairs = query.split("&")
        stable = [pair for pair in pairs if _is_stable(pair)]
        # A key's parameters are sorted, so the first stable ones narrow the range.
        keys = KeyRange.starting(f"{path}?{'&'.join(takewhile(_is_stable, pairs))}")

        def matches(capture: Capture) -> bool:
            return _are_alike(parameters, _query_of(capture.url), capture)

        yield CandidateQuery(keys, method, tuple(stable[:_MAX_KEY_PARTS])), matches
        yield CandidateQuery(KeyRange.exactly(_stable_key(url)), method), matches
    if is_embed and key.startswith(_PYWB_SITES) and (rule := _pywb_rule(key)):
        groups = rule.search(key).groups()

        def has_same_groups(capture: Capture) -> bool:
            return bool((found := rule.search(capture.urlkey)) and found.groups() == groups)

        parts = tuple(filter(None, groups))
        yield CandidateQuery(KeyRange.starting(path + "?"), method, parts), has_same_groups


def _is_stable(pair: str) -> bool:
    return not any(volatile.may_vary(*parameter) for parameter in volatile.of_query(pair))


def _stable_key(url: str) -> str:
    path, _, query = url.partition("?")
    return surt_key(f"{path}?{'&'.join(filter(_is_stable, query.split('&')))}")


def _query_of(url: str) -> volatile.Parameters:
    return volatile.of_query((normalize(url) or url).partition("?")[2])


def _are_alike(
    one: volatile.Parameters | None, other: volatile.Parameters | None, capture: Capture
) -> bool:
    if one is None or other is None:
        return False
    captured = to_datetime(capture.timestamp).timestamp()
    return volatile.stable(one, captured) == volatile.stable(other, captured)


def _unless_a_page(matches: Callable[[Capture], bool]) -> Callable[[Capture], bool]:
    return lambda capture: capture.mime not in _HTML_TYPES and matches(capture)


def _pywb_rule(key: str) -> Any:
    """The pattern whose groups identify a URL of this service, if the rule is about its query."""
    for rule in _pywb_rules():
        is_named = rule.url_prefix != [""] and key.startswith(tuple(rule.url_prefix))
        if is_named and rule.re_type == "search" and rule.regex.search(key):
            is_usable = rule.replace_after == "?" and rule.url_prefix[0].startswith(_PYWB_SITES)
            return rule.regex if is_usable else None
    return None


@cache
def _pywb_rules() -> Any:
    from pywb.warcserver.index.fuzzymatcher import FuzzyMatcher

    return FuzzyMatcher().rules


_KeyAndFields = tuple[str | None, volatile.Parameters | None]
_requests: LRUCache[RecordLocation, _KeyAndFields] = LRUCache(
    16 << 20, getsizeof=lambda it: 500 + sum(200 + len(a) + len(b) for a, b in it[1] or ())
)
_requests_lock = threading.Lock()


def _captured_request(view: View, capture: Capture) -> _KeyAndFields | None:
    """None if it has no request record, or is hidden."""
    if not (place := capture.request_place) or not view.access_filter.admits(capture):
        return None
    with _requests_lock:
        known = _requests.get(place)
    if not known:
        with view.open_request(capture) as request:
            pieces, start = iter(request.body), b""
            while len(start) <= _MAX_FUZZY_BODY and (piece := next(pieces, b"")):
                start += piece
            key = replace(request, body=chain([start], pieces)).key()
        known = key, RequestBody(request.method, request.content_type, start).fields
        with _requests_lock:
            _requests[place] = known
    return known
