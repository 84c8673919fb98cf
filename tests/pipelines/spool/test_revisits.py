import gzip
import hashlib
import itertools

import pytest

from archiver.errors import NotArchived
from archiver.model.capture import Selection
from pipelines import indexing
from tests.support.jobs import rebuild_catalog
from tests.support.records import bodies, http, page, record, save, sha1
from tests.support.warcs import import_files

A, B = "http://a.pt/", "http://b.pt/copy"
BODY = b"<p>the original"
SHA256 = hashlib.sha256(BODY).hexdigest()


def year(number):
    return f"{number}-01-01T00:00:00Z"


def revisit(url, when, block=b"", profile="identical-payload-digest", **fields):
    profile = f"http://netpreserve.org/warc/1.0/revisit/{profile}"
    return record("revisit", url, block, year(when), Profile=profile, **fields)


def import_each(archive, folder, records):
    for one in records:
        import_files(archive, save(folder / "next.warc", one), crawl="c")


def body_in(archive, url, when):
    return archive.get(url, f"{when}0101000000")


NAMED = {"Refers_To_Target_URI": A, "Refers_To_Date": year(2010)}
REFERENCES = [
    (A, {"Payload_Digest": sha1(BODY)}),
    (B, {"Payload_Digest": sha1(BODY)}),
    (B, {"Payload_Digest": f"sha-256:{SHA256}"}),
    (B, {"Payload_Digest": f"md5:{hashlib.md5(BODY).hexdigest()}", **NAMED}),
    (B, {"Payload_Digest": sha1(BODY), **NAMED, "Refers_To_Date": year(2009)}),
    (B, NAMED),
    (B, {"Refers_To": "<urn:uuid:original>"}),
    (A, {}),
]


@pytest.mark.parametrize("original_first", [True, False])
def test_a_revisit_finds_its_original_by_whatever_it_names(
    make_archive, catalog_url, tmp_path, original_first
):
    archive = make_archive({"catalog.url": catalog_url})
    original = page(A, BODY, year(2010), Record_ID="<urn:uuid:original>")
    older = page(A, b"an older version", year(2009))
    revisits = [
        revisit(url, 2011 + n, http(), **fields) for n, (url, fields) in enumerate(REFERENCES)
    ]

    files = [original + older, *revisits]
    import_each(archive, tmp_path, files if original_first else reversed(files))

    found = [capture for capture in archive.captures() if capture.revisit]
    assert [(c.status, c.mime, c.sha256) for c in found] == [(200, "text/html", SHA256)] * len(
        REFERENCES
    )
    assert list(bodies(archive).values()).count(BODY) == len(REFERENCES) + 1


def test_a_revisit_with_no_original_is_listed_and_says_so(archive, tmp_path):
    other = page(A, b"another version", year(2010))
    wrong_digest = revisit(A, 2011, http(), Payload_Digest=sha1(BODY), **NAMED)
    wrong_date = revisit(A, 2012, http(), Refers_To_Date=year(2005))
    import_each(archive, tmp_path, [other + wrong_digest + wrong_date])

    assert [capture.is_waiting for capture in archive.captures(A)] == [False, True, True]
    with pytest.raises(NotArchived, match="is not archived"):
        body_in(archive, A, 2011)
    assert archive.get(A) == b"another version"


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_304_stands_for_the_last_page_before_it_in_any_order(archive, tmp_path, order):
    head = http(status="304 Not Modified", Content_Type=None)
    files = [
        page(A, b"old", year(2008)) + page(A, b"newer", year(2012)),
        page(A, BODY, year(2010)),
        revisit(A, 2011, head, "server-not-modified", Payload_Digest=sha1(b"")),
    ]
    import_each(archive, tmp_path, [files[number] for number in order])

    capture = archive.unrestricted.find(A, "20110101000000")
    with archive.unrestricted.open(capture) as response:
        assert (response.head.status, b"".join(response.body())) == (200, BODY)
    assert (capture.status, capture.mime) == (200, "text/html")
    before = list(archive.captures())
    rebuild_catalog(archive)
    assert list(archive.captures()) == before


def test_a_304_is_not_taken_for_a_page_with_another_etag(archive, tmp_path):
    full = record("response", A, http(BODY, ETag='"v1"'), year(2010))
    same, other = (
        revisit(A, when, b"", "server-not-modified", Etag=tag)
        for when, tag in ((2011, 'W/"v1"'), (2012, '"v2"'))
    )
    import_each(archive, tmp_path, [full + same + other])
    assert [capture.is_waiting for capture in archive.captures(A)] == [False, False, True]


@pytest.mark.parametrize(("crawl", "waits"), [("other", True), ("login", False)])
def test_a_304_does_not_publish_the_page_of_a_hidden_crawl(archive, tmp_path, crawl, waits):
    archive.rulebook.block(A, crawl="login", reason="for subscribers")
    import_files(archive, save(tmp_path / "a.warc", page(A, BODY, year(2010))), crawl="login")
    bare = revisit(A, 2011, b"", "server-not-modified")
    import_files(archive, save(tmp_path / "b.warc", bare), crawl=crawl)

    both = archive.unrestricted.captures(Selection())
    assert [capture.is_waiting for capture in both] == [False, waits]


def test_a_revisit_of_a_revisit_reaches_the_full_record_and_a_cycle_ends(archive, tmp_path):
    def refers(url, when, to, then):
        return revisit(url, when, http(), Refers_To_Target_URI=to, Refers_To_Date=year(then))

    cycle = refers(B, 2020, B, 2021) + refers(B, 2021, B, 2020)
    files = [cycle, refers(B, 2012, B, 2011), refers(B, 2011, A, 2010), page(A, BODY, year(2010))]
    import_each(archive, tmp_path, files)

    assert [capture.original_url for capture in archive.captures(B)] == [A, A, None, None]
    assert body_in(archive, B, 2012) == BODY


def test_a_revisit_keeps_its_own_head_but_for_how_the_body_is_wrapped(archive, tmp_path):
    packed = gzip.compress(BODY)
    original = record("response", A, http(packed, Content_Encoding="gzip"), year(2010))
    head = http(status="404 Not Found", Content_Length=0, X_Own="yes")
    import_each(archive, tmp_path, [original + revisit(B, 2011, head, **NAMED)])

    with archive.unrestricted.open(next(archive.captures(B))) as response:
        head = response.head
        assert (head.status, head.get("x-own"), head.get("content-length")) == (404, "yes", None)
        assert b"".join(response.body()) == BODY


def test_search_follows_a_revisit_to_a_better_original(archive, tmp_path):
    import_each(archive, tmp_path, [page(A, b"<p>sardinha", year(2008)), revisit(A, 2011)])
    indexing.index(archive.storage, archive.settings)
    import_each(archive, tmp_path, [page(A, b"<p>bacalhau", year(2010))])
    indexing.index(archive.storage, archive.settings)

    found = {word: len(archive.search(word, since="2011")) for word in ("sardinha", "bacalhau")}
    assert found == {"sardinha": 0, "bacalhau": 1}
