"""The subprocess that reads the formats which can hang or crash their parsers, such as PDF.

It reads files from standard input, each after its length and type, and writes JSON lines.
"""

import ctypes
import json
import os
import resource
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anydoc import Block, Inline

MAX_MEMORY = 3 * 2**30
_MAX_URL = 8192
_ZIP = "application/zip"
_DOCUMENTS = ("application/pdf", "application/rtf", "application/x-ole-storage", _ZIP)

_OPEN_XML = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
_TYPES = {
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "docx": f"{_OPEN_XML}wordprocessingml.document",
    "xlsx": f"{_OPEN_XML}spreadsheetml.sheet",
    "pptx": f"{_OPEN_XML}presentationml.presentation",
    "odt": f"{_OPEN_DOCUMENT}text",
    "ods": f"{_OPEN_DOCUMENT}spreadsheet",
    "odp": f"{_OPEN_DOCUMENT}presentation",
    "rtf": "application/rtf",
    "epub": "application/epub+zip",
}


def _read_pdf(data: bytes, limit: int) -> dict[str, str]:
    import pypdfium2

    pdf = pypdfium2.PdfDocument(data)
    try:
        meta = pdf.get_metadata_dict(skip_empty=True)
        # PDFium marks a hyphen that only breaks a line.
        pages = (page.get_textpage().get_text_range().replace("\ufffe", "") for page in pdf)
        return {
            "title": meta.get("Title", ""),
            "body": _joined(pages, limit),
            "meta": " ".join(meta.get(name, "") for name in ("Subject", "Keywords", "Author")),
        }
    finally:
        pdf.close()


def _read_pdf_links(data: bytes, limit: int, deadline: float) -> dict[str, str]:
    """The targets of link annotations, and the URLs in the text, as far as there is time."""
    import pypdfium2

    links: dict[str, None] = {}
    printed: dict[str, None] = {}
    with closing(pypdfium2.PdfDocument(data)) as pdf:
        for number in range(len(pdf)):
            with suppress(pypdfium2.PdfiumError), closing(pdf[number]) as page:
                links |= dict.fromkeys(_annotation_links(pdf, page))
                printed |= dict.fromkeys(_printed_links(page))
            if time.monotonic() > deadline:
                break
    return {"links": _joined(links, limit), "printed": _joined(printed, limit)}


def _annotation_links(pdf: Any, page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    buffer = ctypes.create_string_buffer(_MAX_URL)
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        length = raw.FPDFAction_GetURIPath(pdf, action, buffer, _MAX_URL)
        if raw.FPDFAction_GetType(action) == raw.PDFACTION_REMOTEGOTO:
            length = raw.FPDFAction_GetFilePath(action, buffer, _MAX_URL)
        if 0 < length <= _MAX_URL:
            url = buffer.value.decode(errors="replace").replace("\n", "").strip()
            # Viewers open such a link as a site, and not as a relative path.
            yield f"http://{url}" if url.startswith("www.") else url


def _printed_links(page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    text = page.get_textpage()
    found = raw.FPDFLink_LoadWebLinks(text)
    buffer = (ctypes.c_ushort * _MAX_URL)()
    try:
        for number in range(raw.FPDFLink_CountWebLinks(found)):
            length = raw.FPDFLink_GetURL(found, number, buffer, _MAX_URL)
            yield bytes(buffer)[: 2 * length].decode("utf-16-le", "replace").rstrip("\0")
    finally:
        raw.FPDFLink_CloseWebLinks(found)


def _read_office(data: bytes, limit: int) -> dict[str, str]:
    import anydoc

    kind = anydoc.format_from_bytes(data)
    if kind is None or kind not in _TYPES:
        return {}
    document = anydoc.to_document(data, kind)
    blocks = document.blocks + [block for note in document.notes for block in note.blocks]
    headings = [_words(block.content) for block in blocks if block.kind == "heading"]
    return {
        "mime": _TYPES["xls" if kind == "xlsx" and not data.startswith(b"PK") else kind],
        "title": headings[0] if headings else "",
        "headings": _joined(headings, limit),
        "body": _joined(_paragraphs(blocks), limit),
    }


def _paragraphs(blocks: "Iterable[Block]") -> Iterator[str]:
    for block in blocks:
        yield block.text or _words(block.content)
        yield from _paragraphs(block.blocks or ())
        for item in block.list.items if block.list else ():
            yield from _paragraphs(item.blocks)
        for row in block.table.grid if block.table else ():
            cells = (slot.cell.blocks for slot in row if slot.cell)
            yield " ".join(text for cell in cells for text in _paragraphs(cell))


def _words(inlines: "list[Inline] | None") -> str:
    return "".join(inline.text or _words(inline.content) or " " for inline in inlines or ())


def _joined(texts: Iterable[str], limit: int) -> str:
    kept = []
    for text in texts:
        kept.append(text[:limit])
        if (limit := limit - len(text) - 1) <= 0:
            break
    return "\n".join(kept)


def _read_document(data: bytes, limit: int) -> dict[str, str]:
    is_office = data.startswith((b"PK", b"\xd0\xcf", b"{\\rtf"))
    return (_read_office if is_office else _read_pdf)(data, limit)


def _read_text(
    data: bytes, mime: str, limit: int, max_bytes: int, deadline: float
) -> dict[str, str]:
    if mime in _DOCUMENTS and ((result := _read_document(data, limit)) or mime != _ZIP):
        return result
    from archiver.extract.formats.conversion import convert

    return convert(data, mime, limit, max_bytes, deadline, _read_document)


def serve(task: str, seconds: float, limit: int, max_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    # Whatever the libraries print must not be mixed with the results.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    while line := sys.stdin.buffer.readline():
        length, mime = line.decode().split()
        data = sys.stdin.buffer.read(int(length))
        # Nothing handles the alarm, so it ends the process even in the middle of native code.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        deadline = time.monotonic() + seconds / 2
        try:
            if task == "links":
                result = _read_pdf_links(data, limit, deadline)
            elif task == "picture":
                from archiver.extract.pictures.decoding import describe

                result = describe(data)
            else:
                result = _read_text(data, mime, limit, max_bytes, deadline)
        except Exception as error:
            result = {"error": f"unreadable: {str(error)[:200] or type(error).__name__}"}
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
