import threading

import psutil
import pytest
from warcio import ArchiveIterator

from archiver.extract.extraction import Extractor
from archiver.extract.sniffing import sniff
from archiver.settings.indexing import IndexSettings
from tests.support.documents import odt, pdf
from tests.support.tools import public_data, real_site, wait_until

SENTENCE = "A comissão aprovou a revisão do orçamento para as escolas do concelho."


@pytest.fixture(scope="module")
def read():
    with Extractor(IndexSettings()) as extractor:
        yield lambda body, mime: extractor.read([body[:10], body[10:]], mime)


@pytest.mark.parametrize(
    ("start", "label", "real"),
    [
        (b"%PDF-1.4", "text/html", "application/pdf"),
        (b"<b>Warning</b>: headers\n%PDF-1.4", "application/pdf", "application/pdf"),
        (b"PK\3\4 a.pdf%PDF-1.4", "application/zip", "application/zip"),
        (b"<p>A file starts with %PDF-1.4", "text/html", "text/html"),
        (b"\xef\xbb\xbf <!-- a --><!DOCTYPE HTML>", "application/pdf", "text/html"),
        (b"Warning: no database <br>", "text/html", "text/html"),
        (b"<?xml version='1.0'?>\n<rss>", "text/html", "application/rss+xml"),
        (b"<?xml version='1.0'?><data>", "", "application/xml"),
        ("<html>".encode("utf-16"), "application/octet-stream", "text/html"),
        (b"\x89PNG\r\n\x1a\n", "image/jpeg", "image/png"),
        (b"Some words", "application/octet-stream", "text/plain"),
        (b"\0\2\3\4\5", "text/plain", "application/octet-stream"),
        (b"\0\2\3\4\5", "font/ttf", "font/ttf"),
        (b"a { color: red }", "text/css", "text/css"),
    ],
)
def test_the_real_type_is_told_from_the_bytes(start, label, real):
    assert sniff(start, label) == real


@pytest.mark.parametrize("label", ["application/pdf", "text/html", "application/octet-stream", ""])
def test_a_pdf_is_read_under_any_label(read, label):
    document = read(pdf(SENTENCE, "Ata"), label)
    assert (document.mime, document.language) == ("application/pdf", "pt")
    assert (document.prose.title, document.prose.body) == ("Ata", SENTENCE)


@pytest.mark.slow
def test_a_real_book(read):
    book = real_site("debian-reference/debian-reference.pt.pdf").read_bytes()
    document = read(book, "application/pdf")
    assert document.language == "pt"
    assert "Gestão de pacotes Debian" in document.prose.body


def test_an_office_file_gives_its_headings_lists_and_tables(read):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    body = (
        '<text:h text:outline-level="1">Edital</text:h><text:p>Faz-se <text:span>saber</text:span>'
        "</text:p><text:list><text:list-item><text:p>ponto</text:p></text:list-item></text:list>"
        f"<table:table><table:table-row>{cell('um')}{cell('dois')}</table:table-row></table:table>"
    )
    document = read(odt(body), "application/zip")
    assert document.mime == "application/vnd.oasis.opendocument.text"
    assert (document.prose.title, document.prose.headings) == ("Edital", "Edital")
    assert document.prose.body == "Edital\nFaz-se saber\nponto\num dois"


def test_the_public_office_files_are_read_by_their_real_types(read):
    types = set()
    with public_data("archives/aut-example.docs.warc.gz").open("rb") as stream:
        for record in ArchiveIterator(stream):
            if record.rec_type == "response":
                document = read(record.content_stream().read(), "application/octet-stream")
                if document.mime == record.http_headers.get_header("content-type"):
                    assert "archives unleashed" in document.prose.body.lower()
                    types.add(document.mime)
    assert len({kind for kind in types if kind.startswith("application/")}) == 7


def test_a_picture_or_a_sitemap_has_no_words_or_links_and_is_no_failure(read):
    for body in (b"GIF89a....", b"<urlset><loc>/a</loc>"):
        document = read(body, "text/html")
        assert (document.prose, document.links, document.error) == (None, (), None)


def test_a_broken_file_says_so(read):
    assert read(b"%PDF-1.4 and no more", "application/pdf").error.startswith("unreadable")
    assert read(odt("<text:p>" * 100_000), "application/zip").error.startswith("unreadable")


def test_a_file_that_hangs_costs_that_file_only():
    with Extractor(IndexSettings(document_seconds=0.001)) as extractor:
        assert extractor.read([pdf("x", repeats=10**6)], "").error == "took over 0.001 s"
        assert extractor.read([pdf("x", repeats=10**6)], "").error == "took over 0.001 s"
        assert extractor.read([b"<p>next"], "text/html").prose.body == "next"


def test_a_file_that_crashes_costs_that_file_only():
    me = psutil.Process()
    before = set(me.children())

    def crash():
        wait_until(lambda: set(me.children()) - before).pop().kill()

    with Extractor(IndexSettings()) as extractor:
        threading.Thread(target=crash).start()
        assert extractor.read([pdf("x", repeats=10**6)], "").error == "crashed its extractor"
        assert extractor.read([pdf("next")], "").prose.body == "next"
    assert set(me.children()) == before


def test_the_limits_hold():
    def endless(start):
        yield start
        while True:
            yield b"<a href=/x>word</a> " * 100

    with Extractor(IndexSettings(max_bytes=100_000, max_characters=9, max_links=3)) as extractor:
        page = extractor.read(endless(b"<html>"), "text/html")
        assert (page.prose.body, len(page.links)) == ("word word", 3)
        assert extractor.read(endless(b"%PDF-1.4"), "").error == "larger than index.max_bytes"
        assert extractor.read([pdf(SENTENCE)], "").prose.body == "A comissã"


@pytest.mark.parametrize(
    ("body", "mime", "targets"),
    [
        (b"<meta charset=latin1><base href=/a/><a href=\xe7><img src=c>", "text/html", ["ç", "c"]),
        (b"<html><a href=b>b</a>", "application/pdf", ["b"]),
        (b"<?xml version='1.0'?><rss><item><link>http://a.pt/</link>", "", ["http://a.pt/"]),
        (b"<?xml version='1.0'?><urlset><url><loc>http://a.pt/</loc>", "text/xml", []),
        (pdf(SENTENCE), "application/pdf", []),
    ],
    ids=["page", "mislabelled", "feed", "sitemap", "pdf"],
)
def test_links_alone_are_those_of_the_whole_document(read, body, mime, targets):
    with Extractor(IndexSettings()) as extractor:
        alone, whole = extractor.links([body], mime), read(body, mime)
    assert [link.url for link in alone.links] == [link.url for link in whole.links] == targets
    assert (alone.base, alone.charset, alone.prose) == (whole.base, whole.charset, None)
