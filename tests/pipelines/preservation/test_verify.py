import json
import os
import shutil

import pytest

from archiver import Archive
from archiver.errors import Blocked, Damaged
from archiver.model.rules import Visitor
from archiver.ops import status
from archiver.storage import responses
from archiver.store import FolderStore, layout
from pipelines import indexing
from pipelines.preservation.fixity import VerifyOptions
from tests.support.cli import run
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import bodies, flip, http, members, page, record, save, sha1
from tests.support.warcs import Page, add_pages, import_files

FIRST = Page("http://a.pt/", "<p>A primeira página, com palavras bastantes. " * 5)
LATER = Page("http://a.pt/", timestamp="20210101000000", revisit_of=FIRST)
BODIES = {(one.url, one.timestamp): FIRST.payload for one in (FIRST, LATER)}


def fill(archive):
    """Two files, and the key of the one that holds the original."""
    add_pages(archive, "2020", [FIRST])
    add_pages(archive, "2021", [LATER])
    return next(archive.captures()).file


@pytest.fixture
def mirrored(make_archive):
    return make_archive({"store.replicas": ["replica"]})


def found(verified):
    return [(finding.trouble, finding.file, finding.store) for finding in verified.findings]


def contents(store, prefix=""):
    return {entry.key: store.get(entry.key) for entry in store.list(prefix)}


DAMAGE = {
    "flip": ("damaged", lambda store, key: store.put(key, flip(store.get(key), 200))),
    "cut": ("damaged", lambda store, key: store.put(key, store.get(key)[:200])),
    "delete": ("missing", lambda store, key: store.delete(key)),
}


def test_two_replicas_that_missed_an_edit_do_not_undo_it(make_archive):
    archive = make_archive({"store.replicas": ["one", "two"]})
    fill(archive)
    stores, edited = archive.storage.stores, b'{"Mar": ["a.pt", "b.pt"]}'
    stores.put(layout.CATEGORIES_KEY, b'{"Mar": ["a.pt"]}')
    stores.primary.put(layout.CATEGORIES_KEY, edited)
    assert verify(archive, repair=True).is_whole
    assert [store.get(layout.CATEGORIES_KEY) for store in stores.all] == [edited] * 3


def test_a_copy_whose_manifest_is_damaged_is_not_counted_as_sound(mirrored):
    key, (replica,) = fill(mirrored), mirrored.storage.stores.replicas
    replica.put(key + layout.MANIFEST_SUFFIX, b"not a manifest")
    for repair, counts in ((False, [(2, 0), (1, 1)]), (True, [(2, 0), (2, 0)])):
        assert verify(mirrored, repair=repair).is_whole == repair
        assert [(s.sound, s.damaged) for s in status.health(mirrored.storage).stores] == counts


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_read_from_a_replica_and_repaired(make_archive, store_url, damage):
    archive = make_archive({"store.url": store_url, "store.replicas": ["replica"]})
    key, store = fill(archive), archive.storage.stores.primary
    good = store.get(key)
    kind, do_damage = DAMAGE[damage]
    do_damage(store, key)
    bad = [] if damage == "delete" else [store.get(key)]

    assert bodies(archive) == BODIES
    verified = verify(archive)
    assert (found(verified), verified.is_whole) == ([(kind, key, store.url)], False)
    assert [check.file for check in status.health(archive.storage).bad_copies] == [key]

    assert verify(archive, repair=True).is_whole
    assert store.get(key) == good
    assert list(contents(store, layout.QUARANTINE).values()) == bad
    store.put("rules/.DS_Store", b"")
    assert verify(archive).findings == status.health(archive.storage).bad_copies == []
    assert bodies(Archive.open(archive.root, {"store.replicas": []})) == BODIES


def test_a_wiped_primary_is_filled_again_with_its_rules_and_tables(
    make_archive, store_url, tmp_path
):
    archive = make_archive({"store.url": store_url, "store.replicas": ["replica"]})
    fill(archive)
    archive.rulebook.block("http://b.pt/", reason="asked")
    indexing.index(archive.storage, archive.settings)
    store = archive.storage.stores.primary
    before = contents(store)
    if isinstance(store, FolderStore):
        shutil.rmtree(store.root)
    for entry in [] if isinstance(store, FolderStore) else list(store.list("")):
        store.delete(entry.key)

    assert bodies(archive) == BODIES
    named = run(archive, "verify", status=1).out
    assert all(key in named for key in before if not key.startswith(layout.TABLES))

    run(archive, "verify", "--repair")
    assert contents(store) == before | contents(store, layout.AUDIT)
    assert len(archive.search("palavras")) == 1


def test_a_replica_on_s3_is_repaired_from_the_primary(make_archive, seaweedfs):
    archive = make_archive({"store.replicas": [seaweedfs.new_url()]})
    key, (replica,) = fill(archive), archive.storage.stores.replicas
    DAMAGE["flip"][1](replica, key)

    assert found(verify(archive, repair=True)) == [("damaged", key, replica.url)]
    assert replica.get(key) == archive.storage.stores.primary.get(key)


def test_when_no_copy_is_valid_none_is_touched_and_a_backup_restores_them(mirrored, tmp_path):
    key = fill(mirrored)
    backup = save(tmp_path / "backup.warc.gz", mirrored.storage.stores.get(key))
    for number, store in enumerate(mirrored.storage.stores.all):
        store.put(key, flip(store.get(key), 200 + number))
    before = [contents(store) for store in mirrored.storage.stores.all]

    verified = verify(mirrored, VerifyOptions(records=True), repair=True)

    assert [(f.trouble, f.repaired) for f in verified.findings] == [("damaged", False)] * 2 + [
        ("bad-record", False)
    ]
    assert [contents(store) for store in mirrored.storage.stores.all] == before
    with pytest.raises(Damaged, match="verify --repair"):
        mirrored.get(FIRST.url)
    assert import_files(mirrored, backup)[0].result == "restored"
    assert verify(mirrored, repair=True).is_whole
    assert bodies(mirrored) == BODIES


@pytest.mark.parametrize("checked_ahead", [10**6, 10])
def test_a_changed_byte_in_a_plain_file_is_never_served_as_good(
    mirrored, tmp_path, monkeypatch, checked_ahead
):
    monkeypatch.setattr(responses, "CHECKED_AHEAD", checked_ahead)
    import_files(mirrored, save(tmp_path / "a.warc", page("http://a.pt/", b"the true words")))
    key, store = next(mirrored.captures()).file, mirrored.storage.stores.primary
    store.put(key, store.get(key).replace(b"true", b"fake"))

    assert mirrored.get("http://a.pt/") == b"the true words"
    mirrored.storage.stores.replicas[0].put(key, store.get(key))
    with pytest.raises(Damaged):
        mirrored.get("http://a.pt/")


def test_a_replica_that_was_down_or_is_new_catches_up(mirrored, tmp_path):
    fill(mirrored)
    folder = mirrored.root / "replica"
    folder.rename(tmp_path / "away")
    folder.touch()
    add_pages(mirrored, "2021", [Page("http://b.pt/", "b", "20210601000000")])
    mirrored.rulebook.block("http://b.pt/", reason="asked")
    assert ("unreachable", None, str(folder)) in found(verify(mirrored))

    folder.unlink()
    (tmp_path / "away").rename(folder)
    with_new_replica = Archive.open(mirrored.root, {"store.replicas": ["replica", "new"]})
    run(
        with_new_replica,
        "import",
        save(tmp_path / "c.warc", page("http://c.pt/", b"c")),
        "--no-index",
    )

    assert verify(with_new_replica).findings == []
    assert contents(with_new_replica.storage.stores.replicas[1]) == contents(
        with_new_replica.storage.stores.primary
    )


def test_the_least_recently_checked_are_taken_first(archive, monkeypatch):
    monkeypatch.setattr("archiver.catalog.file_pages.PAGE_SIZE", 2)
    for number in range(5):
        add_pages(archive, "c", [Page(f"http://a.pt/{number}", "x" * 50)])
    keys = [capture.file for capture in archive.captures()]
    for key in keys:
        DAMAGE["flip"][1](archive.storage.stores.primary, key)

    def verify_part(**options):
        return [
            keys.index(finding.file)
            for finding in verify(archive, VerifyOptions(**options)).findings
        ]

    assert [verify_part(files=2), verify_part(percent=30), verify_part(files=2)] == [
        [0, 1],
        [2, 3],
        [4, 0],
    ]
    archive.storage.stores.primary.delete(keys[3])
    assert verify_part(files=0) == [3]


def test_record_digests_and_revisits_with_no_original_are_found(archive, tmp_path):
    records = members(
        [
            record("response", "http://a.pt/", http(b"now"), Payload_Digest=sha1(b"then")),
            record("revisit", "http://b.pt/", http(), Payload_Digest=sha1(b"never seen")),
        ]
    )
    import_files(archive, save(tmp_path / "a.warc.gz", *records))

    (report,) = run(archive, "verify", "--records", "--json", status=1).rows

    assert [(f["trouble"], f["offset"]) for f in report["findings"]] == [
        ("bad-record", 0),
        ("no-original", len(records[0])),
    ]
    assert verify(archive, VerifyOptions(revisits=False)).is_whole


def test_small_files_lost_from_the_only_store_are_written_again_from_the_catalog(archive):
    key = fill(archive)
    rule = archive.rulebook.block(FIRST.url, reason="asked")
    store, captures = archive.storage.stores.primary, list(archive.captures())
    damaged = [
        layout.crawl_key(archive.storage.crawl("2020").uid),
        layout.rule_key(rule.id),
        layout.FORMAT_KEY,
    ]
    for name in [*damaged, key + layout.MANIFEST_SUFFIX]:
        store.put(name, store.get(name)[:5])

    done = run(archive, "verify", "--repair")

    assert done.out.count("repaired from the catalog") == 4
    archive.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()
    assert rebuild_catalog(archive).problems == []
    assert list(archive.captures()) == captures
    with pytest.raises(Blocked):
        archive.view(Visitor()).find(FIRST.url)


def test_a_repair_removes_old_temporary_files_and_not_one_being_written(archive):
    fill(archive)
    old, new = (save(archive.root / f"store/warcs/.{name}.unfinished") for name in "ab")
    os.utime(old, (0, 0))

    assert verify(archive, repair=True).findings == []
    assert (old.exists(), new.exists()) == (False, True)


def test_an_altered_rule_in_the_primary_never_replaces_the_true_one(mirrored):
    key = layout.rule_key(mirrored.rulebook.block("http://a.pt/", reason="asked").id)
    primary = mirrored.storage.stores.primary
    primary.put(key, primary.get(key).replace(b"a.pt", b"b.pt"))

    assert found(verify(mirrored, repair=True)) == [("damaged", key, primary.url)]
    assert [json.loads(store.get(key))["url"] for store in mirrored.storage.stores.all] == [
        "http://a.pt/"
    ] * 2


def test_a_catalog_from_an_old_backup_is_detected_and_undoes_nothing(archive, tmp_path):
    add_pages(archive, "2020", [FIRST])
    archive.rulebook.block("http://a.pt/", reason="asked")
    archive.close()
    shutil.copy(archive.root / "catalog.sqlite", tmp_path)
    add_pages(archive, "2021", [LATER])
    archive.rulebook.lift("http://a.pt/")
    archive.close()
    shutil.copy(tmp_path / "catalog.sqlite", archive.root)
    before = contents(archive.storage.stores.primary)

    verified = verify(archive, repair=True)

    assert [finding.trouble for finding in verified.findings] == ["damaged", "uncatalogued"]
    assert contents(archive.storage.stores.primary) == before
    rebuild_catalog(archive)
    assert (verify(archive).findings, bodies(archive)) == ([], BODIES)
