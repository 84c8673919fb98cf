"""An archive that the last release wrote opens completely, with its rules in force.

The release's own code is taken from git and makes the archive. Only commands, HTTP and the public
Python names are used here, so that this test survives any change to the code's layout.
"""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from archiver import Archive
from tests.support.cli import run
from tests.support.serving import Served
from tests.support.warcs import Page, write_warc
from tests.support.web import Web

pytestmark = pytest.mark.slow

RELEASE = "665cd07"
PACKAGES = ("archiver", "spiders", "pipelines", "replay", "reports")
PASSWORD = "s3gr3d0"


def html(text, *links):
    anchors = "".join(f'<p><a href="{url}">{words}</a>' for url, words in links)
    return f'<!doctype html><html lang="pt"><title>Página</title><p>comum {text}{anchors}</html>'


SITE = {
    "http://vila.pt/": html("vila", ("/ponte", "travessia")),
    "http://vila.pt/ponte": html("ponte romana"),
    "http://www24.com.pt/": html("farmácia"),
    "http://privado.pt/": html("reservado"),
}
UNFINISHED = {f"http://longo.pt/{n}": html(f"capítulo{n}", (n + 1, "")) for n in range(5)}
UNFINISHED["http://longo.pt/5"] = html("fim")

OLD = Page("http://antigo.pt/", html("moinho"), "20050101000000")
WITHDRAWN = Page("http://antigo.pt/", html("retirado"), "20080101000000")
COPIED = Page("http://copia.pt/", html("plágio"), "20050101000000")
IMPORTED = [
    OLD,
    Page(OLD.url, timestamp="20060101000000", revisit_of=OLD),
    WITHDRAWN,
    COPIED,
    # The release gave all of these the key pt)/%c3%a9.
    Page("https://www24.pt/%C3%A9", html("proibido"), "20100101000000"),
    Page("https://www25.pt/%C3%A9", html("vizinho"), "20100101000000"),
    Page("https://www.pt/%C3%A9", html("portal"), "20100101000000"),
    Page("http://sala.pt/", html("leitura"), "20100101000000"),
    Page(f"http://ana:{PASSWORD}@cofre.pt/", html("cofre"), "20100101000000"),
    Page("http://blog.pt/", html("diário", (OLD.url, "burlão")), "20050201000000"),
]
RULES = [
    ["www24.pt", "--match", "host"],
    ["www24.com.pt", "--match", "domain"],
    [OLD.url, "--from", "2008", "--to", "2008"],
    ["--sha256", hashlib.sha256(COPIED.payload).hexdigest()],
    ["sala.pt", "--reading-room", "192.0.2.0/24"],
]
HIDDEN_WORDS = {"proibido", "farmácia", "retirado", "plágio", "leitura"}


@dataclass
class Written:
    archive: Archive
    web: Web
    #: As the release listed them.
    captures: list[dict]
    rules: list[dict]

    def body(self, capture):
        """What the site sent, or None for a robots.txt."""
        for page in IMPORTED:
            if (page.url, page.timestamp) == (capture["url"], capture["timestamp"]):
                return page.payload
        text = (SITE | UNFINISHED).get(public(capture["url"]))
        return text and text.encode()


def public(url):
    return url.replace(f"ana:{PASSWORD}@", "")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Runs a command of the release, and gives its output."""
    code = tmp_path_factory.mktemp("release")
    git = ["git", "-C", Path(__file__).parent.parent, "archive", RELEASE, *PACKAGES]
    packed = subprocess.run(git, capture_output=True)
    assert not packed.returncode, f"This test needs the project's history: {packed.stderr}"
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as files:
        files.extractall(code, filter="data")

    def command(*arguments):
        line = [sys.executable, "-P", "-m", "archiver", *map(str, arguments)]
        variables = os.environ | {"PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(line, env=variables, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout

    return command


@pytest.fixture(scope="module", params=["embedded", "servers"])
def written(request, release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    root = folder / "archive"
    with Web() as web:
        for url, text in (SITE | UNFINISHED).items():
            web.page(url, text)
        web.page(f"http://ana:{PASSWORD}@privado.pt/", SITE["http://privado.pt/"])
        settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        if request.param == "servers":
            settings["store.url"] = request.getfixturevalue("seaweedfs").new_url()
            settings["catalog.url"] = request.getfixturevalue("postgresql").new_url()
            settings["search.url"] = request.getfixturevalue("opensearch").new_url()
        options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

        def command(*arguments):
            return release("-C", root, *options, *arguments)

        def rows(*arguments):
            return [json.loads(line) for line in command(*arguments, "--json").splitlines()]

        release("init", root, "--country", "pt", "--contact", "tests@example.org")
        seeds = ["http://vila.pt/", "http://www24.com.pt/", f"http://ana:{PASSWORD}@privado.pt/"]
        command("crawl", *seeds, "--crawl", "first", "--no-index")
        command("crawl", seeds[0], "--crawl", "second", "--no-index")
        command("crawl", "http://longo.pt/0", "--crawl", "long", "--max-pages", 2, "--no-index")
        command("import", write_warc(folder / "old.warc.gz", IMPORTED), "--crawl", "old")
        rules = [rows("block", *rule, "--reason", "a court's order")[0] for rule in RULES]
        captures = rows("captures")
        assert "pt)/%c3%a9" in {each["urlkey"] for each in captures}, "Not the release's code"
        assert {each["crawl"] for each in captures if each["revisit"]} >= {"second", "old"}
        with Archive.open(root, settings) as archive:
            yield Written(archive, web, captures, rules)


@pytest.fixture(scope="module")
def served(written):
    with Served(written.archive) as served:
        yield served


def found(served, query):
    items = served.get("/textsearch", q=query, maxItems=50).json["response_items"]
    return sorted(item["originalURL"] for item in items)


def test_search_is_right_before_any_command_has_run(served):
    assert found(served, "comum") == [
        *("http://antigo.pt/", "http://blog.pt/", "http://cofre.pt/"),
        *("http://longo.pt/0", "http://longo.pt/1", "http://privado.pt/"),
        *("http://vila.pt/", "http://vila.pt/ponte"),
        *("https://www.pt/%C3%A9", "https://www25.pt/%C3%A9"),
    ]
    assert found(served, " OR ".join(HIDDEN_WORDS)) == []
    assert found(served, "site:www25.pt") == ["https://www25.pt/%C3%A9"]
    assert found(served, "travessia romana") == ["http://vila.pt/ponte"]


def test_every_capture_is_listed_and_found_by_its_url(written):
    listed = run(written.archive, "captures", "--json").rows
    same = ("timestamp", "status", "digest", "sha256", "revisit", "crawl", "file", "offset")

    def facts(captures):
        return sorted((public(c["url"]), *(c[name] for name in same)) for c in captures)

    assert facts(listed) == facts(written.captures)
    for capture in written.captures:
        url = public(capture["url"])
        assert {each.url for each in written.archive.captures(url)} == {url}
        if body := written.body(capture):
            assert written.archive.get(url, capture["timestamp"]) == body


def test_every_capture_replays_unless_a_rule_hides_it(written, served):
    refused = set()
    for capture in filter(written.body, written.captures):
        url, body = public(capture["url"]), written.body(capture)
        answer = served.get(f"/web/{capture['timestamp']}id_/{url}", follow=True)
        hidden = {word for word in HIDDEN_WORDS if word.encode() in body}
        assert answer.status == (451 if hidden else 200), url
        assert (answer.body == body) is not bool(hidden), url
        refused |= hidden
    assert refused == HIDDEN_WORDS
    active = run(written.archive, "rules", "--json").rows
    assert {rule["id"] for rule in active} == {rule["id"] for rule in written.rules}


def test_no_public_answer_shows_a_password(written, served):
    secret = [capture for capture in written.captures if PASSWORD in capture["url"]]
    assert {capture["crawl"] for capture in secret} == {"first", "old"}
    for capture in filter(written.body, secret):
        url, timestamp = public(capture["url"]), capture["timestamp"]
        answers = [
            served.get(path, url=url, timestamp=timestamp, q="comum", follow=True)
            for path in ("/cdx", "/wayback/available", "/history", "/capture", "/search")
        ]
        answers += [
            served.get(f"/web/{way}/{url}", follow=True)
            for way in (timestamp, f"{timestamp}mp_", "timemap/link")
        ]
        for answer in answers:
            assert answer.status == 200, answer.url
            assert PASSWORD not in f"{answer.headers}{answer.text}", answer.url
        assert served.get("/capture/record", url=url, timestamp=timestamp).status == 451


def test_the_tables_have_the_new_keys(written):
    query = "SELECT url, url_surtkey FROM captures WHERE crawl = 'old' AND timestamp > '2009'"
    rows = run(written.archive, "sql", "--json", query).rows
    assert {row["url"]: row["url_surtkey"] for row in rows} == {
        "https://www24.pt/%C3%A9": "pt,www24)/%c3%a9",
        "https://www25.pt/%C3%A9": "pt,www25)/%c3%a9",
        "https://www.pt/%C3%A9": "pt,www)/%c3%a9",
        "http://sala.pt/": "pt,sala)/",
        "http://cofre.pt/": "pt,cofre)/",
    }


def test_a_new_rule_hides_the_words_of_a_pages_links_at_once(written, served):
    assert found(served, "burlão moinho") == [OLD.url]
    rule = written.archive.rulebook.block("blog.pt", reason="libel")
    assert found(served, "burlão") == []
    written.archive.rulebook.lift(rule.id)


def test_the_unfinished_crawl_resumes_and_every_file_verifies(written):
    written.web.log.clear()
    run(written.archive, "crawl", "--crawl", "long")
    pages = [url for url in written.web.asked if url in UNFINISHED]
    assert pages == list(UNFINISHED)[2:]
    assert [hit.url for hit in written.archive.search("fim")] == ["http://longo.pt/5"]
    run(written.archive, "verify", "--records")
