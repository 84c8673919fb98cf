"""Files by Heritrix, wget, warcprox, Browsertrix, Nutch and Alexa, against a separate table."""

import csv
import hashlib
import json
from collections import Counter

import pytest

from archiver import Archive
from archiver.errors import NotArchived
from tests.support.cli import run
from tests.support.tools import public_data
from tests.support.warcs import import_files


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("public"), "pt", "tests@example.org") as archive:
        paths = sorted(public_data("archives").glob("*[.]*arc*")) + sorted(
            public_data("archives").glob("*.wacz")
        )
        # Backwards, so that several revisits come before their originals.
        outcomes = [o for path in reversed(paths) for o in import_files(archive, path, crawl="all")]
        assert [outcome.problems for outcome in outcomes] == [[]] * 40
        yield archive


def content(archive, capture):
    with archive.unrestricted.open(capture) as response:
        return b"".join(response.body())


def test_every_expected_row_is_listed_and_has_its_body(public):
    with public_data("archives/EXPECTED.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    # One row keeps the spaces of its ARC line. A URL cannot hold them, and the archive has %20.
    # Another has a user name, which the catalog never keeps.
    expected = Counter(
        (
            row["url"].replace(" ", "%20").replace("//test@", "//"),
            row["timestamp"],
            row["status"],
            row["sha1"],
        )
        for row in rows
    )

    def as_row(capture):
        sha1 = "-" if capture.revisit else hashlib.sha1(content(public, capture)).hexdigest()
        return capture.url, capture.timestamp, str(capture.status or "-"), sha1

    assert Counter(map(as_row, public.captures())) == expected
    assert len(run(public, "captures", "--json").rows) == len(rows) == 831


def test_every_revisit_whose_original_is_there_gives_the_body_that_it_declares(public):
    revisits = [capture for capture in public.captures() if capture.revisit]
    waiting = [capture for capture in revisits if capture.is_waiting]

    # Its ETag is not that of the only earlier capture, which is sixteen months older.
    assert [(c.url, c.timestamp) for c in waiting] == [("http://www.bl.uk/", "20141124081354")]
    with pytest.raises(NotArchived, match="not archived"):
        content(public, waiting[0])
    for capture in set(revisits) - set(waiting):
        assert hashlib.sha256(content(public, capture)).hexdigest() == capture.sha256
        with public.unrestricted.open(capture) as response:
            declared = response.fields["warc-payload-digest"].partition(":")[2]
        assert declared in (capture.digest, capture.sha256)


def test_keys_and_offsets_are_those_of_the_indexes_that_came_with_the_files(public):
    lines = public_data("archives/cdx/pywb-iana.cdxj").read_text().splitlines()
    theirs = set()
    for key, timestamp, rest in (line.split(" ", 2) for line in lines):
        fields = json.loads(rest)
        theirs.add((key, timestamp, int(fields["offset"]), int(fields["length"]), fields["digest"]))
    ours = [c for c in public.captures() if c.file.endswith("pywb-iana.warc.gz")]
    assert {(c.urlkey, c.timestamp, c.offset, c.length, c.digest) for c in ours} == theirs


def test_damaged_files_yield_their_readable_records_and_report_the_rest(archive):
    outcomes = import_files(archive, public_data("archives/damaged"))
    found = {o.source.rpartition("/")[2]: (o.captures, o.has_errors) for o in outcomes}

    assert found == {
        "ia-alexa_short_header.arc.gz": (0, True),
        "ia-transposed_header.arc.gz": (1, False),
        "pywb-missing-status-text.warc": (1, False),
        "ukwa-truncated_datetime.warc": (1, False),
        "warcio-bad.arc": (1, True),
        "warcio-example-trunc.warc": (1, True),
        "warcio-example-wrong-chunks.warc.gz": (1, False),
    }
    (swapped,) = archive.captures("play.mp3.com", match="host")
    assert (swapped.timestamp, swapped.status) == ("20031219215023", 302)
    assert archive.get("http://example.com/", "20170306040206").rstrip().endswith(b"</html>")
