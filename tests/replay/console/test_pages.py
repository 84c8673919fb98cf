"""Rules, categories, fixity, searches and metrics, through a running console."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from archiver import Archive
from archiver.ops.schedule.history import JobHistory, JobRun
from archiver.storage import categories
from tests.support.browsing import attributes, texts
from tests.support.console import Console, signed
from tests.support.serving import Served, get
from tests.support.staff import audited
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    settings = {"store.replicas": [str(tmp_path_factory.mktemp("replica"))]}
    folder = tmp_path_factory.mktemp("archive")
    Archive.create(folder, "pt", "tests@example.org", settings).close()
    with Archive.open(folder, {"jobs.news": {"command": "refresh", "every": "1h"}}) as archive:
        pages = [Page(url, "<p>A ponte velha.") for url in ("http://a.pt/", "http://b.pt/")]
        add_pages(archive, "old", pages, index=True)
        with Console(archive) as console:
            yield console


@pytest.mark.slow
def test_a_rule_is_made_and_lifted_under_the_operators_name_and_stays_in_the_history(console):
    page = console.post("/rules", url="a.pt", match="host", reason="--help <b>court</b> $(x)")
    assert "http://b.pt/" in texts(page, "[role=status]")[0], "the same content elsewhere"
    assert "archiver" not in texts(page, "[role=status] pre")[0], "advice for a terminal"
    assert ("tester", "block", "done") in [(e[0], e[1], e[3]) for e in audited(console.archive)]
    (rule,) = console.archive.rulebook.rules()
    assert (rule.author, rule.match, rule.reason) == ("tester", "host", "--help <b>court</b> $(x)")
    (shown,) = attributes(page, "#standing [name=rule]", "value")
    page = console.post("/rules/lift", rule=shown, grounds="appeal won")
    assert not texts(page, "#standing tbody tr")
    assert texts(page, "#history td:last-child") == ["appeal won", rule.reason]
    assert texts(page, "#history .badge") == ["lifted", "blocked"]
    commands = texts(console.get("/commands"), "tbody code")
    assert commands[0] == f"archiver unblock --author=tester '--reason=appeal won' -- {rule.id}"


def test_a_refused_form_says_why_and_keeps_what_was_typed(console):
    before = console.archive.rulebook.rules()
    page = console.post("/rules", url="a.pt", reason="privacy", to="soon")
    assert page.status == 400
    assert "'soon' is not a date" in texts(page, "[role=alert] pre")[0]
    assert attributes(page, "#url, #reason, #to", "value") == ["a.pt", "privacy", "soon"]
    assert console.post("/rules", reason="no address at all").status == 400
    assert console.archive.rulebook.rules() == before


def test_sites_are_put_in_a_category_and_taken_out(console):
    page = console.post("/categories", category="Notícias/Locais", sites="www.a.pt\r\nb.pt\r\n")
    assert attributes(page, ".tags button", "value") == ["a.pt", "b.pt"]
    console.post("/categories/remove", path="Notícias/Locais", site="a.pt")
    assert categories.load(console.archive.storage).sites == {"Notícias/Locais": ("b.pt",)}


@pytest.mark.slow
def test_a_long_list_is_taken_plain_words_are_not_and_a_subcategory_keeps_its_site(console):
    sites = "\r\n".join(f"https://www.junta-de-freguesia-{n}.pt/" for n in range(450))
    assert console.post("/categories", category="Juntas", sites=sites).status == 200
    page = console.post("/categories", category="Juntas", sites="jornal de notícias")
    assert "'jornal' is not a site" in texts(page, "#refusal")[0]
    console.post("/categories", category="Juntas/Norte", sites="junta-de-freguesia-0.pt")
    console.post("/categories/remove", path="Juntas", site="junta-de-freguesia-0.pt")
    kept = categories.load(console.archive.storage)
    assert [len(kept.sites[path]) for path in ("Juntas", "Juntas/Norte")] == [449, 1]
    categories.save(console.archive.storage, kept.removing("Juntas"))


def test_a_job_whose_yield_has_dropped_is_flagged(console):
    times = {"started": "20200101000000", "finished": "20200101000100"}
    run = JobRun(job="news", exit_status=0, contents=3, usual=1200, **times)
    JobHistory(console.archive.root, "news").record(run)
    assert texts(console.get("/"), "#jobs td")[2:] == ["dropped", "3", "1,200"]


def test_a_check_finds_a_damaged_copy_and_another_repairs_it(console):
    def check(**fields):
        console.post("/fixity", fields)
        return wait_until(lambda: texts(page := console.get("/fixity"), "#fixity button") and page)

    replica = "[aria-label=Stores] tbody tr:last-child td"
    assert texts(console.get("/fixity"), replica)[:5] == ["0", "0", "0", "1", "never"]
    (copy,) = console.archive.storage.stores.replicas[0].root.glob("warcs/**/*.warc.gz")
    sound = copy.read_bytes()
    copy.chmod(0o644)
    copy.write_bytes(sound[:-1] + b"!")
    assert texts(check(), "[aria-label='Copies to repair'] .badge") == ["damaged"]
    assert "Some copies are damaged" in texts(console.get("/fixity"), "#fixity > .note")[0]
    assert texts(check(repair=1), replica)[:4] == ["1", "0", "0", "0"]
    assert copy.read_bytes() == sound


def test_searches_and_requests_are_counted_and_nothing_is_kept_of_who_made_them(console):
    def requests_counted():
        families = text_string_to_metric_families(console.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        wanted = ("archiver_http_requests_total", {"route": "/search", "status": "200"})
        return [sample.value for sample in samples if sample[:2] == wanted]

    with Served(console.archive, {"serve.trusted_proxies": ["127.0.0.1"]}) as served:
        for query in ("Ponte", "ponte ", "<b>nada</b>"):
            served.get("/search", {"X-Forwarded-For": "198.51.100.77"}, q=query)
        served.get("/search", q="ponte", page=2)
        served.get("/search", q="www.c.pt")
        wait_until(lambda: requests_counted() == [4], "the server's figures")
    page = console.get("/searches")
    assert texts(page, "#commonest tbody :is(th, td:nth-child(2))") == [
        *("ponte", "2"),
        *("<b>nada</b>", "1"),
        *("www.c.pt", "1"),
    ]
    assert texts(page, "#fruitless tbody th") == ["<b>nada</b>", "www.c.pt"]
    kept = [path for path in console.archive.root.rglob("*") if path.is_file()]
    assert not [path for path in kept if b"198.51.100.77" in path.read_bytes()]


def test_the_console_speaks_the_browsers_language_or_the_chosen_one(console):
    portuguese = signed() | {"Accept-Language": "pt-PT,en;q=0.5"}
    for path in attributes(console.get("/"), ".sections a", "href"):
        page = get(console.url + path, portuguese)
        assert (page.status, attributes(page, "html", "lang")) == (200, ["pt"]), path
    page = get(f"{console.url}/crawl?name=old", portuguese)
    assert texts(page, "#state") == ["concluída"]
    (link,) = attributes(page, "a[hreflang=en]")
    page = get(f"{console.url}/crawl{link}", portuguese)
    assert texts(page, "h1") == ["old complete"]
    assert page.headers["Set-Cookie"].startswith("lang=en;")
    refused = console.post("/categories?lang=pt", category="a")
    assert texts(refused, "[role=alert] pre") == ["Indique pelo menos um sítio."]


@pytest.mark.slow
def test_files_that_are_not_searchable_are_named_and_a_button_indexes_them(console):
    assert texts(console.get("/"), "#backlog") == [""]
    add_pages(console.archive, "later", [Page("http://c.pt/", "<p>Uma alcachofra.")])
    assert texts(console.get("/"), "#backlog span") == ["1 stored file is not searchable yet."]
    console.post("/index")
    wait_until(lambda: texts(console.get("/commands"), ".badge")[0] == "done", "indexing")
    assert texts(console.get("/"), "#backlog") == [""]
    assert [hit.url for hit in console.archive.search("alcachofra")] == ["http://c.pt/"]
