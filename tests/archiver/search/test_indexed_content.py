"""What is indexed and what is left out, from the bytes as they were served."""

import gzip

import pytest

from archiver import Archive
from pipelines.indexing import index
from tests.support.searching import found, on_engine, page
from tests.support.tools import public_data
from tests.support.warcs import Page, import_files


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


TEXT = b"<p>embrulho</p>"
CHUNKED = {"Transfer-Encoding": "chunked"}
# Each is the format's own way of holding bytes uncompressed: RFC 7932 9.2, RFC 8878 3.1.1.
BROTLI = ((len(TEXT) - 1) << 4 | 1 << 20).to_bytes(3, "little") + TEXT + b"\x03"
ZSTD = b"\x28\xb5\x2f\xfd\x20%c" % len(TEXT) + (len(TEXT) << 3 | 1).to_bytes(3, "little") + TEXT
WRAPPED = {
    "gzip": (gzip.compress(TEXT), {"Content-Encoding": "gzip"}),
    "gzip-in-chunks": (chunked(gzip.compress(TEXT)), {"Content-Encoding": "gzip"} | CHUNKED),
    "br": (BROTLI, {"Content-Encoding": "br"}),
    "zstd": (ZSTD, {"Content-Encoding": "zstd"}),
    "not-really-chunked": (TEXT, CHUNKED),
}
FEED = '<rss version="2.0"><channel><item><title>manchete</title></item></channel></rss>'
CRAWLS = {
    "domain-one": [
        *(Page(f"http://a.pt/{name}", body, headers=h) for name, (body, h) in WRAPPED.items()),
        Page("http://a.pt/mislabelled", "<p>uma ação</p>", mime="text/html; charset=ISO-8859-1"),
        Page("http://a.pt/feed", FEED, mime="text/xml"),
        Page("http://a.pt/document", rb"{\rtf1\ansi requerimento}", mime="text/html"),
        Page("http://a.pt/broken.pdf", b"%PDF-1.4 oculto", mime="application/pdf"),
        page(
            "a.pt/partly",
            "visível <script>oculto</script> <p style='left:-9999px'>oculto"
            "</p> <!-- oculto --> <!--noindex-->oculto<!--/noindex-->",
        ),
        page("a.pt/noindex", "oculto", head='<meta name="robots" content="noindex">'),
        page("a.pt/header", "oculto", headers={"X-Robots-Tag": "noindex"}),
        page("a.pt/moved", "oculto", status=301, headers={"Location": "/partly"}),
        page("a.pt/lost", "oculto", status=404),
        page("a.pt/failed", "oculto", status=500),
        Page("http://a.pt/robots.txt", "Disallow: /oculto", mime="text/plain"),
        Page("http://a.pt/style.css", ".oculto {}", mime="text/css"),
        Page("http://a.pt/script.js", "var oculto", mime="text/javascript"),
    ]
}


def test_a_body_is_found_in_any_coding(searcher):
    assert sorted(found(searcher, "embrulho")) == sorted(f"a.pt/{name}" for name in WRAPPED)


def test_a_wrongly_labelled_charset_is_repaired_and_the_bytes_are_not(indexed, searcher):
    assert searcher.search("ação").hits[0].snippet == "uma ação"
    assert indexed.get("a.pt/mislabelled") == "<p>uma ação</p>".encode()


def test_a_file_is_read_by_its_real_type(searcher):
    assert found(searcher, "manchete type:feed") == ["a.pt/feed"]
    assert found(searcher, "requerimento type:rtf") == ["a.pt/document"]


def test_what_a_reader_never_sees_or_a_site_withholds_is_left_out(searcher):
    assert found(searcher, "visível") == ["a.pt/partly"]
    assert found(searcher, "oculto") == []


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    files = ("aut-example.docs.warc.gz", "ukwapywb-pdf-sample.warc")
    paths = [public_data(f"archives/{name}") for name in files]
    with Archive.create(tmp_path_factory.mktemp("documents"), "pt", "tests@example.org") as archive:
        import_files(archive, *paths)
        index(archive.storage, archive.settings)
        yield archive


@pytest.fixture(scope="module", params=["tantivy", "opensearch"])
def document_searcher(documents, request):
    return on_engine(documents, request).unrestricted.search


@pytest.mark.parametrize("extension", ["docx", "xlsx", "pptx", "odt", "ods", "odp", "rtf", "csv"])
def test_real_office_files_are_found_by_their_words(document_searcher, extension):
    (hit,) = document_searcher.search(f'"archives unleashed" type:{extension}').hits
    assert hit.url.endswith(f".{extension}")
    assert len(hit.highlights) >= 2


def test_a_real_pdf_is_found_by_the_words_of_its_last_page(document_searcher):
    (hit,) = document_searcher.search('"boring typing this stuff"').hits
    assert (hit.type, hit.url.rpartition("/")[2]) == ("pdf", "sample.pdf")
