"""The catalog on a PostgreSQL server that fails over, goes silent or is set up wrongly."""

import secrets
import threading
from contextlib import ExitStack, closing

import psycopg
import pytest

from archiver.catalog import postgresql as driver
from archiver.catalog.database import Catalog
from archiver.catalog.session import CatalogSession
from archiver.errors import Unavailable
from spiders.recrawl.state import RefreshState
from tests.support.cli import run
from tests.support.crawled import invoke
from tests.support.crawling import Process, contents, country, crawl
from tests.support.faults import TcpFaults
from tests.support.tools import free_port
from tests.support.warcs import Page, add_pages


def execute(url, *statements):
    """Straight to the server, and even where the database is read-only."""
    options = "-c default_transaction_read_only=off"
    with psycopg.connect(url, autocommit=True, options=options) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.fixture
def url(postgresql):
    return postgresql.new_url()


@pytest.fixture
def proxy(postgresql):
    with TcpFaults(postgresql.port) as proxy:
        yield proxy


@pytest.fixture
def catalog(url, proxy, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "SILENT_SECONDS", 0.3)
    monkeypatch.setattr(driver, "POOL_SECONDS", 0.2)
    execute(url, "CREATE TABLE counter AS SELECT 0 AS n")
    with closing(Catalog(proxy.reroute(url), tmp_path)) as catalog:
        yield catalog


def count(catalog):
    with catalog.read() as connection:
        return connection.exec_driver_sql("SELECT n FROM counter").scalar()


@pytest.mark.slow
def test_a_crawl_waits_while_the_server_is_read_only(make_archive, web, url, proxy):
    alone = make_archive()
    crawl(alone, country(web, sites=3, pages=15))
    web.log.clear()
    seed, name = country(web, sites=3, pages=15, seconds=0.2), url.rpartition("/")[2]
    archive = make_archive({"catalog.url": proxy.reroute(url)})
    with Process(archive, "crawl", seed, "--no-index") as process:
        process.until(lambda: len(web.log) > 5)
        execute(
            url,
            f"ALTER DATABASE {name} SET default_transaction_read_only = on",
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            f"WHERE datname = '{name}' AND pid <> pg_backend_pid()",
        )
        process.until(lambda: "read-only" in process.err)
        # Open connections stay read-only, as those to a former primary do.
        execute(url, f"ALTER DATABASE {name} RESET default_transaction_read_only")
        process.finish()
    assert contents(archive) == contents(alone)


@pytest.mark.slow
def test_a_refresh_waits_when_it_looks_up_a_page_in_an_outage(make_archive, web, url, monkeypatch):
    archive = make_archive({"catalog.url": url})
    add_pages(archive, "old", [Page("http://a.pt/", "Ontem")])
    web.page("http://a.pt/", "Hoje")
    (server, _, name), earlier = url.rpartition("/"), RefreshState.earlier
    allow = f"ALTER DATABASE {name} ALLOW_CONNECTIONS"
    end_all = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
    end_all += f"WHERE datname = '{name}'"

    def in_an_outage(memory, page):
        monkeypatch.setattr(RefreshState, "earlier", earlier)
        execute(f"{server}/postgres", f"{allow} false", end_all)
        try:
            return earlier(memory, page)
        finally:
            execute(f"{server}/postgres", f"{allow} true")

    monkeypatch.setattr(RefreshState, "earlier", in_an_outage)
    assert "waits for it" in invoke(archive, "refresh", "--budget=1", "--no-index")
    assert archive.get("a.pt") == b"Hoje"


def test_a_silent_connection_in_the_pool_is_replaced(catalog, proxy):
    assert count(catalog) == 0
    proxy.silence()
    assert count(catalog) == 0


def test_a_transaction_that_goes_silent_frees_its_locks_and_is_made_again(catalog, proxy):
    outages = []

    def add(connection):
        connection.exec_driver_sql("UPDATE counter SET n = n + 1")
        if not outages:
            proxy.silence()

    with closing(CatalogSession(catalog, lambda error: outages.append(error) or True)) as session:
        assert session.rows("SELECT n FROM counter") == [(0,)]
        session.write(add)
        assert session.rows("SELECT n FROM counter") == [(1,)]
    assert "went silent" in str(outages[0])


def test_a_long_query_and_a_wait_for_a_lock_are_not_silence(catalog, url):
    with catalog.read() as connection:
        assert connection.exec_driver_sql("SELECT 7 FROM pg_sleep(1)").scalar() == 7
    with psycopg.connect(url) as other:
        other.execute("LOCK counter")
        release = threading.Timer(1, other.commit)
        release.start()
        assert count(catalog) == 0
        release.join()


def test_a_long_query_survives_a_server_that_takes_no_more_connections(catalog, url):
    server, _, name = url.rpartition("/")
    with catalog.read() as connection:
        execute(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        assert connection.exec_driver_sql("SELECT 7 FROM pg_sleep(1)").scalar() == 7


def test_an_address_can_name_several_servers(catalog, url, postgresql, tmp_path):
    hosts = f"host=127.0.0.1:{free_port()}&host=127.0.0.1:{postgresql.port}"
    several = f"postgresql://archiver@/{url.rpartition('/')[2]}?{hosts}"
    with closing(Catalog(f"{several}&target_session_attrs=read-write", tmp_path)) as either:
        assert count(either) == 0


def test_the_pool_is_bounded(catalog):
    with ExitStack() as held:
        for _ in range(driver.MAX_CONNECTIONS):
            held.enter_context(catalog.read())
        with pytest.raises(Unavailable, match="connections are busy"):
            count(catalog)
    assert count(catalog) == 0


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_refused_with_the_remedy(archive, url, encoding):
    name = f"old_{secrets.token_hex(4)}"
    options = f"ENCODING '{encoding}' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0"
    execute(url, f"CREATE DATABASE {name} {options}")
    setting = f"--set=catalog.url={url.rpartition('/')[0]}/{name}"
    said = run(archive, setting, "captures", "a.pt", status=1).err
    assert encoding in said and "createdb --encoding=UTF8" in said
