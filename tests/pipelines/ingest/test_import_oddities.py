"""Records that other tools really wrote, and how they are imported."""

import pytest
from warcio.archiveiterator import ArchiveIterator

from pipelines.ingest import ImportStatus
from tests.support.cli import run
from tests.support.jobs import rebuild_catalog
from tests.support.records import ARC_START, arc_record, bodies, flip, http, members, page, save
from tests.support.warcs import Page, import_files, write_warc

URL, THEN = "http://a.pt/", "20000918002300"


@pytest.mark.parametrize("pack", [list, members])
def test_an_arc_date_with_text_after_it_is_kept_under_that_date(archive, tmp_path, pack):
    endings = ["jpg", "Z", "123", "1234567", ".5", "a1-b_2", "text/html"]
    records = [arc_record(f"{URL}{n}", http(e.encode()), THEN + e) for n, e in enumerate(endings)]
    odd = arc_record(f"{URL}odd", http(b"odd"), f"{THEN}jpg")
    records.append(odd.replace(b"odd 192.0.2.1", b"named a.pt"))
    records.append(odd.replace(f"192.0.2.1 {THEN}jpg".encode(), f"{THEN}jpg 192.0.2.1".encode()))

    (outcome,) = import_files(archive, save(tmp_path / "a.arc", *pack([ARC_START, *records])))

    expected = {(f"{URL}{n}", THEN): ending.encode() for n, ending in enumerate(endings)}
    expected |= {(f"{URL}named", THEN): b"odd", (f"{URL}odd", THEN): b"odd"}
    assert (bodies(archive), outcome.problems) == (expected, [])


def test_a_challenge_is_kept_in_its_file_and_is_no_version(archive, tmp_path):
    aws = {"status": 202, "headers": {"x-amzn-waf-action": "challenge"}}
    challenge = Page(URL, "Checking your browser", "20210101000000", **aws)
    pages = [
        Page(URL, "The page", "20200101000000"),
        challenge,
        Page(URL, timestamp="20220101000000", revisit_of=challenge, **aws),
        Page(URL, "Wait", "20230101000000", 403, headers={"cf-mitigated": "challenge"}),
        Page(f"{URL}private", "Forbidden", status=403, headers={"Server": "cloudflare"}),
    ]
    path = write_warc(tmp_path / "a.warc.gz", pages)

    (outcome,) = import_files(archive, path)

    ((_, warning),) = outcome.problems
    assert not outcome.has_errors and warning.text.endswith("no captures: 3")
    assert archive.storage.stores.get(outcome.files[0]) == path.read_bytes()
    for _ in ("imported", "rebuilt"):
        assert [(c.url, c.status) for c in archive.captures()] == [
            (URL, 200),
            (f"{URL}private", 403),
        ]
        assert archive.get(URL) == b"The page"
        rebuild_catalog(archive)


def test_importing_a_backup_restores_a_copy_with_undetected_damage(archive, tmp_path):
    backup = save(tmp_path / "a.warc.gz", *members([page(URL, b"The page")]))
    (key,) = import_files(archive, backup)[0].files
    archive.storage.stores.put(key, flip(backup.read_bytes(), 100))
    assert import_files(archive, backup)[0].result is ImportStatus.RESTORED
    assert archive.get(URL) == b"The page"


def test_an_exported_revisit_says_how_it_is_truncated(archive, tmp_path):
    whole, cut = Page(URL, "All of it"), Page(f"{URL}cut", "Half of")
    originals = [page(URL, b"All of it"), page(cut.url, b"Half of", Truncated="time")]
    revisits = [Page(p.url, timestamp="20210101000000", revisit_of=p) for p in (whole, cut)]
    first = save(tmp_path / "first.warc.gz", *members(originals))
    import_files(archive, first, write_warc(tmp_path / "second.warc.gz", revisits))

    run(archive, "export", "-o", extract := tmp_path / "extract.warc.gz")

    with extract.open("rb") as file:
        headers = [r.rec_headers for r in ArchiveIterator(file) if r.rec_type == "revisit"]
    causes = {header["WARC-Target-URI"]: header["WARC-Truncated"] for header in headers}
    assert causes == {URL: "length", cut.url: "time"}
