import pytest

from archiver import Archive
from pipelines.indexing import index
from tests.support.cli import run
from tests.support.web import Web, response

PORTUGUESE = "Esta página conta a história da nossa aldeia, das suas gentes e das festas de verão. "
SPANISH = "Esta página cuenta la historia de nuestro pueblo, de su gente y de las fiestas del año. "


def links(*targets):
    return "".join(f'<a href="{target}">{target}</a>' for target in targets)


def first_web(web):
    """One site for each outcome of a URL, and for each list of the crawl report."""
    paths = ("/moved", "/deleted", "/drops", "/replaced", "/forbidden", "/stays")
    others = (
        "closing.pt",
        "shy.pt",
        "big.pt",
        "forgotten.pt",
        "app.pt",
        "aldeia.com",
        "pueblo.com",
    )
    home = links(*paths, *(f"http://{host}/" for host in (*others, "abroad.es")), "/a/a/a/a/a/")
    web.page("http://a.pt/", home + '<img src="http://cdn.es/logo.png">')
    web.page("http://cdn.es/logo.png", b"logo", type="image/png")
    for path in paths:
        web.page(f"http://a.pt{path}", path)
    for host in ("closing.pt", "shy.pt", "forgotten.pt"):
        web.page(f"http://{host}/", "Twin" * 100)
    web.page("http://big.pt/", links("/old"))
    web.page("http://big.pt/old", "old")
    web.page("http://app.pt/", "<div id=app></div><script>start()</script>")
    web.page("http://aldeia.com/", PORTUGUESE * 4)
    web.page("http://pueblo.com/", SPANISH * 4)


def second_web(web):
    paths = ("/moved", "/deleted", "/drops", "/forbidden", "/stays")
    hosts = ("closing.pt", "shy.pt", "big.pt", "app.pt", "aldeia.com")
    web.page("http://a.pt/", links(*paths, *(f"http://{host}/" for host in hosts)))
    web.page("http://a.pt/robots.txt", "User-agent: *\nDisallow: /forbidden", type="text/plain")
    web.redirect("http://a.pt/moved", "/stays")
    web.page("http://a.pt/deleted", status=410)
    web.answer("http://a.pt/drops", lambda request: iter(()))
    del web.answers["http://closing.pt/"]
    web.site("http://closing.pt", response("No such site", 502))
    web.page("http://shy.pt/robots.txt", "User-agent: *\nDisallow: /", type="text/plain")
    web.page("http://big.pt/", links(*(f"/{number}" for number in range(12))))
    for number in range(12):
        web.page(f"http://big.pt/{number}", f"Page {'x' * number}")


@pytest.fixture(scope="session")
def crawled(tmp_path_factory):
    """Two real crawls, `first` and `second`, with the server's own log of each."""
    folder, logs = tmp_path_factory.mktemp("crawled") / "a", {}
    with Web() as web:
        settings = {
            **{"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0},
            **{"crawl.retries": 0, "crawl.max_pages_per_site": 10},
        }
        with Archive.create(folder, "pt", "tests@example.org", settings) as archive:
            for name, date, change in (("first", 2019, first_web), ("second", 2020, second_web)):
                change(web)
                clock = f"--set=crawl.simulated_date={date}-03-01"
                run(archive, clock, "crawl", "http://a.pt/", "--crawl", name, "--no-index")
                logs[name], web.log = web.log, []
            early = run(archive, "report", "crawl", "--crawl", "first", "--json").rows[0]
            index(archive.storage, archive.settings)
            yield archive, logs, early
