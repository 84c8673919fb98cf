import itertools
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from archiver import Archive
from tests.support import servers
from tests.support.cli import run
from tests.support.tools import program
from tests.support.web import Web

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Set for child processes too. Without the first, boto3 would probe for a cloud's metadata service.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test-secret",
    AWS_DEFAULT_REGION="us-east-1",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)
os.environ.pop("ARCHIVER_HOME", None)

# A shell starts a background job with Ctrl-C ignored, and the processes that tests interrupt would
# inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

#: The fixtures that start a server, and the parameters by which other fixtures ask for one.
SERVERS = {"seaweedfs", "s3", "postgresql", "opensearch", "servers"}
#: Session fixtures that take a minute to make. All the tests of one run in the same process.
COSTLY = {name: name for name in ("opensearch", "modern_sites", "demo")} | {"servers": "opensearch"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests on servers as slow, and have the longest groups of tests start first."""
    is_long = {}
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        needs = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
        if needs & SERVERS:
            item.add_marker(pytest.mark.slow)
        costly = [group for name, group in COSTLY.items() if name in needs]
        item.add_marker(pytest.mark.xdist_group(costly[0] if costly else item.location[0]))
        is_long[item] = bool(costly) or item.path.parent.name in ("tests", "worker")
    items.sort(key=lambda item: not is_long[item])


@pytest.fixture(scope="session")
def seaweedfs():
    with servers.SeaweedFS() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with servers.PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with servers.OpenSearch() as server:
        yield server


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    """Runs a test on each kind of store."""
    if request.param == "folder":
        return str(tmp_path / "the store")
    return request.getfixturevalue("seaweedfs").new_url()


@pytest.fixture(params=["sqlite", "postgresql"])
def catalog_url(request):
    """Runs a test on each kind of catalog."""
    if request.param == "sqlite":
        return "sqlite:///catalog.sqlite"
    return request.getfixturevalue("postgresql").new_url()


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def trusted_web(web, monkeypatch):
    """`web`, with certificates that are valid to this process and those that it starts."""
    from spiders.fetch import tls

    with web.authority.cert_pem.tempfile() as path:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        tls._context.cache_clear()
        yield web
    tls._context.cache_clear()


@pytest.fixture
def make_archive(tmp_path, web):
    """Makes Portuguese archives whose crawls reach only `web`, with no delay and no browser."""
    made, numbers = [], itertools.count(1)

    def make(settings=None):
        quick = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        quick["crawl.browser"] = "never"
        folder = tmp_path / f"archive-{next(numbers)}"
        made.append(Archive.create(folder, "pt", "tests@example.org", quick | (settings or {})))
        return made[-1]

    yield make
    for archive in made:
        archive.close()


@pytest.fixture
def archive(make_archive):
    return make_archive()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert "invented" in run(None, "demo", folder, "--no-serve").err
    with Archive.open(folder) as archive:
        yield archive


@pytest.fixture(scope="session")
def modern_sites(tmp_path_factory):
    """The folder of the sites that are built from real front-end libraries."""
    from tests.support.modern.build import build

    return build(tmp_path_factory.mktemp("modern"))


@pytest.fixture(scope="session")
def modern_archive(modern_sites, tmp_path_factory):
    """Those sites, crawled as `modern` from their home pages and indexed. Their server is gone."""
    from tests.support.modern.serving import serve
    from tests.support.modern.sites import SITES

    program("chromium")
    with Web() as web:
        serve(web, modern_sites)
        settings = {"proxy": web.proxy, "min_delay": 0, "delay_factor": 0, "browser_sandbox": False}
        settings = {f"crawl.{name}": value for name, value in settings.items()}
        folder = tmp_path_factory.mktemp("modern-archive")
        archive = Archive.create(folder, "pt", "tests@example.org", settings)
        run(archive, "crawl", "--crawl", "modern", *(site.home for site in SITES))
    with archive:
        yield archive


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can resolve no name but the loopback's."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    flags = [
        *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()
