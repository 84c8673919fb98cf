"""The store, fixity and the tables, behind a proxy that gives S3's faults."""

import itertools
import json
import random
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from archiver import Archive, tables
from archiver.errors import Unavailable
from archiver.ops import status
from archiver.store import layout, s3
from tests.support.cli import run
from tests.support.faults import HttpFaults, Reply
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import flip
from tests.support.warcs import Page, add_pages

DATA = random.Random(1).randbytes(300_000)
PAGES = [Page(f"http://a.pt/{n}", f"<p>Página {n}") for n in range(3)]
URLS = "SELECT url FROM captures ORDER BY url"


def s3_error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode())


FAULTS = {
    "cut": lambda request: replace(request.forward(), cut_at=0),
    "slow down": lambda request: s3_error(503, "SlowDown"),
    "glacier": lambda request: s3_error(403, "InvalidObjectState"),
    "short": lambda request: replace(request.forward(), body=b"\x1f"),
}


def on_get(ending, fault):
    return lambda r: fault(r) if r.method == "GET" and r.path.endswith(ending) else None


@pytest.fixture
def proxy(seaweedfs, monkeypatch):
    monkeypatch.setattr(s3, "SLOW_DOWN_PAUSES", (0.001,) * len(s3.SLOW_DOWN_PAUSES))
    monkeypatch.setattr(s3, "RESUME_PAUSES", (0,) * len(s3.RESUME_PAUSES))
    with HttpFaults(seaweedfs.port + 3) as proxy:
        yield proxy


@pytest.fixture
def store(proxy, seaweedfs):
    store = s3.S3Store(proxy.reroute(seaweedfs.new_url()))
    store.put("file", DATA)
    return store


@pytest.fixture
def archive(make_archive, proxy, seaweedfs):
    url = proxy.reroute(seaweedfs.new_url())
    archive = make_archive({"store.url": url, "store.replicas": ["replica"]})
    add_pages(archive, "pages", PAGES)
    return archive


@pytest.mark.parametrize(("offset", "length"), [(0, None), (7, None), (1000, 200_000), (9, 10**6)])
def test_a_download_that_is_cut_again_and_again_is_resumed(store, proxy, offset, length):
    proxy.fault = lambda request: replace(request.forward(), cut_at=40_000)
    with store.open("file", offset, length) as stream:
        assert stream.read() == DATA[offset:][:length]


def test_a_download_is_not_resumed_from_another_version(store, proxy):
    proxy.fault = on_get("file", lambda request: replace(request.forward(), cut_at=40_000))
    with store.open("file") as stream:
        store.put("file", DATA[::-1])
        with pytest.raises(Unavailable):
            stream.read()


def test_every_request_waits_out_slow_down(store, proxy):
    count = itertools.count(1)
    proxy.fault = lambda request: s3_error(503, "SlowDown") if next(count) % 6 else None
    store.put("other", b"bytes")
    assert (store.get("other"), store.size("other")) == (b"bytes", 5)
    assert [entry.key for entry in store.list("")] == ["file", "other"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_copy_that_cannot_be_read_is_not_checked_and_is_left_alone(archive, proxy, fault):
    key = next(archive.captures()).file
    proxy.fault = on_get(".warc.gz", FAULTS[fault])
    audit = verify(archive, repair=True)
    assert [(f.trouble, f.file) for f in audit.findings] == [("unreachable", key)]
    assert ("Glacier" in audit.findings[0].detail) == (fault == "glacier")
    assert not audit.is_whole
    assert list(archive.storage.stores.primary.list(layout.QUARANTINE)) == []
    assert status.health(archive.storage).bad_copies == []


@pytest.mark.parametrize("ending", [layout.MANIFEST_SUFFIX, "rule"])
def test_nor_is_a_manifest_or_a_rule_in_glacier_replaced(archive, proxy, ending):
    rule = archive.rulebook.block("a.pt/1", reason="copyright")
    ending = layout.rule_key(rule.id) if ending == "rule" else ending
    proxy.fault = on_get(ending, FAULTS["glacier"])
    assert [f.trouble for f in verify(archive, repair=True).findings] == ["unreachable"]
    assert list(archive.storage.stores.primary.list(layout.QUARANTINE)) == []


def test_known_damage_is_not_forgotten_when_the_copy_cannot_be_read(archive, proxy):
    key, store = next(archive.captures()).file, archive.storage.stores.primary
    store.put(key, flip(store.get(key), 200))
    proxy.fault = on_get(".warc.gz", lambda request: replace(request.forward(), cut_at=300))
    assert [finding.trouble for finding in verify(archive).findings] == ["damaged"]
    proxy.fault = on_get(".warc.gz", FAULTS["glacier"])
    verify(archive)
    assert [check.file for check in status.health(archive.storage).bad_copies] == [key]


@pytest.mark.parametrize("kind", [layout.MANIFEST_SUFFIX, f"/{layout.CRAWLS}"])
def test_a_rebuild_stops_at_a_file_in_glacier(archive, proxy, kind):
    proxy.fault = on_get("", lambda r: FAULTS["glacier"](r) if kind in r.path else None)
    alone = {"store.replicas": [], "catalog.url": "sqlite:///new.sqlite"}
    with Archive.open(archive.root, alone) as new, pytest.raises(Unavailable, match="Glacier"):
        rebuild_catalog(new)


def urls(connection):
    return [url for (url,) in connection.execute(URLS).fetchall()]


@pytest.mark.slow
def test_the_tables_are_read_through_faults_and_name_those_that_last(archive, proxy):
    add_pages(archive, "more", [Page("http://b.pt/", "<p>Outra")], index=True)
    proxy.fault = on_get(".parquet", lambda request: replace(request.forward(), cut_at=1500))
    with tables.connect(archive) as connection:
        assert urls(connection) == [*(page.url for page in PAGES), "http://b.pt/"]
    proxy.fault = on_get(".parquet", FAULTS["glacier"])
    with pytest.raises(Unavailable, match="Glacier"), tables.connect(archive) as connection:
        urls(connection)
    assert "Glacier" in run(archive, "sql", URLS, status=1).err


@pytest.mark.slow
def test_the_tables_trust_aws_ca_bundle_and_renew_credentials(
    make_archive, seaweedfs, tmp_path, monkeypatch
):
    url = seaweedfs.new_url()
    plain = make_archive({"store.url": url})
    add_pages(plain, "pages", PAGES, index=True)

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = tmp_path / "credentials.json"
    (tmp_path / "config").write_text(f"[profile brief]\ncredential_process = cat {issued}\n")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))

    def issue(key):
        # So near its end that boto3 asks for the next one before each request.
        end = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
        keys = {"AccessKeyId": key, "SecretAccessKey": "test-secret", "Expiration": end}
        issued.write_text(json.dumps({"Version": 1, **keys}))

    with HttpFaults(seaweedfs.port + 3, tls) as proxy:
        secure = proxy.reroute(url).replace("http://", "https://") + "&profile=brief"
        issue("test")
        with (
            Archive.open(plain.root, {"store.url": secure}) as archive,
            pytest.raises(Unavailable, match="access denied"),
            tables.connect(archive) as connection,
        ):
            assert urls(connection) == [page.url for page in PAGES]
            # The server knows one key alone, so its refusal shows that the next was used.
            issue("renewed")
            urls(connection)
        assert "Credential=renewed/" in proxy.log[-1].headers["Authorization"]
