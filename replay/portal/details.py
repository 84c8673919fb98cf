"""A capture's details: its text, headers, record, inlinks and citation."""

from itertools import chain

from flask import Blueprint, Response

from archiver.errors import Blocked
from archiver.model import dates
from archiver.model.capture import Capture
from archiver.urls import without_userinfo
from replay.common.context import context
from replay.portal import parameters
from replay.portal.error_pages import find_or_abort
from replay.portal.theme import render

MAX_CHARACTERS = 100_000
_MAX_LISTED = 8
_ACRONYMS = ("warc", "uri", "id", "ip")
_GZIP = b"\x1f\x8b"
_TEX = str.maketrans(
    {char: "\\" + char for char in "#$%&_"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    # BibTeX counts even an escaped brace.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
)
_TEX_IN_URL = str.maketrans({char: f"%{ord(char):02X}" for char in "{}\\^"})

pages = Blueprint("details", __name__)


@pages.get("/capture")
def details() -> str:
    view, capture = context().view, _requested_capture()
    with view.open(capture) as response:
        head, fields = response.head, response.fields
    is_open = not context().view.hides_original(capture)
    text, described = view.search.text(capture), view.search.describe(capture)
    return render(
        "capture.html",
        capture=capture,
        described=described,
        has_screenshot=view.screenshot(capture) is not None,
        paragraphs=[line for line in text[:MAX_CHARACTERS].splitlines() if line.strip()],
        is_cut=len(text) > MAX_CHARACTERS,
        head=head,
        without_userinfo=without_userinfo,
        fields={
            _field_name(n): _without_password(v)
            for n, v in fields.items()
            if is_open or "refers-to" not in n
        },
        is_open=is_open and not _has_password(fields),
        linking=view.search.linking_to(capture.url, limit=_MAX_LISTED),
        similar=view.search.similar(capture, _MAX_LISTED),
        previous=view.neighbours(capture)[0],
        today=dates.now(),
        tex=lambda words: str(words).translate(_TEX),
        tex_url=lambda url: url.translate(_TEX_IN_URL),
    )


@pages.get("/capture/record")
def record() -> Response:
    """The capture's record, byte for byte as it is stored."""
    capture = _requested_capture()
    if context().view.hides_original(capture):
        raise Blocked("This record refers to a restricted one.")
    if not capture.is_waiting:
        with context().view.open(capture) as archived:
            if _has_password(archived.fields):
                raise Blocked("This record's address holds a password.")
    chunks = iter(context().view.record(capture))
    # Read before the reply begins, so that a store that is down can still be answered with 503.
    first = next(chunks)
    kind = "arc" if capture.file.removesuffix(".gz").endswith(".arc") else "warc"
    name = f"{capture.timestamp}-{capture.digest[:8]}.{kind}{'.gz' * first.startswith(_GZIP)}"
    response = Response(chain([first], chunks), mimetype="application/octet-stream")
    response.headers.set("Content-Disposition", "attachment", filename=name)
    response.content_length = capture.length
    return response


def _requested_capture() -> Capture:
    return find_or_abort(parameters.url(), parameters.capture_date("timestamp"))


def _without_password(value: str) -> str:
    """Some tools write a URI field in angle brackets."""
    return "<" * value.startswith("<") + without_userinfo(value.removeprefix("<"))


def _has_password(fields: dict[str, str]) -> bool:
    return any(_without_password(value) != value for value in fields.values())


def _field_name(field: str) -> str:
    """A WARC field's name as the standard writes it."""
    return "-".join(
        part.upper() if part in _ACRONYMS else part.title() for part in field.split("-")
    )
