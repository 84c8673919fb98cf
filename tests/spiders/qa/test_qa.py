"""QA and patching of a crawl that used no browser, in a real browser and on the real server."""

import shutil
import signal
import subprocess
from base64 import b64encode

import psutil
import pytest

from archiver import Archive
from archiver.model.rules import Visitor
from archiver.storage.qa import QaResults
from reports.render.published import read_published
from spiders.qa.job import QaJob, QaOptions
from spiders.qa.server import replay_server
from tests.support.browsing import attributes, texts
from tests.support.cli import run
from tests.support.console import Console
from tests.support.crawling import PORTUGUESE, crawl
from tests.support.modern.build import picture
from tests.support.qa import flagged, qa, remove
from tests.support.serving import get
from tests.support.tools import program, wait_until
from tests.support.web import Web

pytestmark = pytest.mark.slow

#: The crawler cannot see this URL in a script.
LOAD = "document.body.append(Object.assign(document.createElement('{}'), {{src: atob('{}')}}));"
LOSSES = {
    "chain.pt": ["http://chain.pt/one.js"],
    "picture.pt": ["http://picture.pt/a.png"],
}


def load(tag, path):
    return LOAD.format(tag, b64encode(path.encode()).decode())


def publish_sites(web):
    web.page("http://picture.pt/", f'{PORTUGUESE}<img src="/a.png">')
    web.page("http://picture.pt/a.png", picture("a"), type="image/png")
    web.page("http://chain.pt/", f"{PORTUGUESE}<script>{load('script', '/one.js')}</script>")
    web.page("http://chain.pt/one.js", load("img", "/two.png"), type="text/javascript")
    web.page("http://chain.pt/two.png", picture("b"), type="image/png")
    # All that this site lacks was broken on the live site, or was kept out on purpose.
    web.page(
        "http://good.pt/",
        f'<link rel=stylesheet href=/a.css><h1>Olá</h1><div class="tab">{PORTUGUESE}</div>'
        '<img src="/gone.png"><img src="/private/a.png"><img src="/ads/a.png">'
        f"<script>{load('img', '/private/b.png')}{load('img', '/ads/b.png')}</script>",
    )
    web.page("http://good.pt/a.css", ".tab { display: none }", type="text/css")
    web.page("http://good.pt/robots.txt", "User-agent: *\nDisallow: /private/", type="text/plain")


def create(folder, web):
    program("chromium")
    settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
    settings |= {
        "crawl.browser": "never",
        "crawl.browser_sandbox": False,
        "scope.exclude": ["/ads/"],
    }
    return Archive.create(folder, "pt", "tests@example.org", settings)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The web, an archive of it that a rule hides in part, and QA's results."""
    with Web() as web, create(tmp_path_factory.mktemp("qa"), web) as archive:
        publish_sites(web)
        crawl(archive, "http://good.pt/", "http://picture.pt/", "http://chain.pt/", name="first")
        run(archive, "index")
        remove(archive, "http://picture.pt/a.png")
        archive.rulebook.block("picture.pt", match="host", reason="A request.")
        web.log.clear()
        yield web, archive, qa(archive, "first")


@pytest.fixture
def copy(checked, tmp_path):
    checked[1].close()
    with Archive.open(shutil.copytree(checked[1].root, tmp_path / "copy")) as archive:
        yield archive


def test_it_flags_the_sites_that_lack_a_resource_and_no_other(checked):
    web, _, results = checked
    assert flagged(results) == LOSSES
    assert list(results)[-1] == "good.pt"
    assert {(row["pages"], row["text_match"]) for row in results.values()} == {(1, 1)}
    assert results["good.pt"]["unavailable"] == {
        "http://good.pt/gone.png": "broken-live",
        **{f"http://good.pt/private/{name}.png": "robots" for name in "ab"},
        **{f"http://good.pt/ads/{name}.png": "excluded" for name in "ab"},
    }
    assert web.asked == []


def test_the_report_has_the_results_after_a_rebuild_and_publishes_no_screenshot(copy, tmp_path):
    run(copy, "rebuild")
    page = tmp_path / "crawl.html"
    (report,) = run(copy, "report", "crawl", "--json", "-o", page, "--publish").rows
    assert flagged({row["site"]: row for row in report["qa"]}) == LOSSES
    assert page.read_text().count("data:image/jpeg") == 2
    name = f"crawl-{copy.storage.crawl('first').uid}"
    public = read_published(copy.storage.stores, name, copy.view(Visitor()).access_filter).decode()
    assert "chain.pt/one.js" in public
    assert "picture.pt" not in public
    assert "data:image" not in public


def test_the_console_shows_the_results_and_its_patch_mends_them(checked, copy):
    with Console(copy) as console:
        page = console.get("/qa")
        assert texts(page, "#sites h2") == list(LOSSES)
        image = console.get(attributes(page, ".screenshots img", "src")[0])
        assert image.body.startswith(b"\xff\xd8")
        assert "patch --crawl=first" in console.post("/qa/patch", name="first").text
        (status,) = wait_until(lambda: list(copy.root.glob("console/*/status")), "the patch")
        page = console.get("/qa")
    assert "Nothing is missing now." in page.text, status.with_name("output.log").read_text()
    assert texts(page, "#sites h2") == []
    assert copy.get("http://chain.pt/two.png") == picture("b")
    assert not [url for url in checked[0].asked if "good.pt" in url]


def test_a_killed_run_leaves_no_process_and_is_resumed(copy):
    command = copy.command("qa", "--crawl", "first")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("chain.pt: 1 missing")
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, children)), "the browser and the server to end")
    resumed = run(copy, "qa", "--crawl", "first", "--json")
    assert "chain.pt" not in resumed.err
    assert flagged({row["site"]: row for row in resumed.rows}) == LOSSES


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_its_server_answers_only_with_the_token(checked):
    with replay_server(checked[1].command) as server:
        url = f"http://{server.address}/web/2030id_/http://picture.pt/"
        assert get(url).status == 403
        assert "biblioteca" in get(url, {"X-Archiver-QA": server.token}).text


def test_a_page_that_loops_costs_a_bounded_time(web, tmp_path, monkeypatch):
    monkeypatch.setattr("spiders.qa.viewer._GRACE_SECONDS", 1)
    web.page("http://loop.pt/", f"{PORTUGUESE}<script>for (;;);</script>")
    with create(tmp_path, web) as archive:
        first = crawl(archive, "http://loop.pt/", name="first")
        options = QaOptions(page_seconds=3)
        QaJob(archive.storage, archive.settings, archive.command, first, options).check_crawl(1)
        (check,) = QaResults(archive.storage.stores, first.uid).sites()
    assert (check.is_flagged, check.pages[0].error) == (True, "timeout")


def test_bad_input_gets_a_clear_error(checked):
    archive = checked[1]
    assert "no crawl named" in run(archive, "qa", "--crawl", "other", status=1).err
    assert "no page of b.pt" in run(archive, "qa", "--crawl=first", "--site=b.pt", status=1).err
