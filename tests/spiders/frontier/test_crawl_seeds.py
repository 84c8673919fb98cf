import gzip

import pytest

from tests.support import cli
from tests.support.crawled import Crawled, links
from tests.support.dns import NameServer
from tests.support.web import Web

REGISTRY = """Domínios registados;;
;;
N.º;Domínio;Titular
1;SEGURO.PT;"Silva; Lda."
2;seguro-www.pt;Sousa
3;simples.pt;Santos
4;simples-www.pt;Costa
5;ação.pt;Dias
6;não é um domínio;Reis
7;morto.pt;Neves
8;seguro.pt;Silva
"""
HOMES = [
    "https://seguro.pt/",
    "https://www.seguro-www.pt/",
    "http://simples.pt/",
    "http://www.simples-www.pt/",
    "http://xn--ao-siap.pt/",
]
MOVES = {
    "http://www-move.com/": "http://www.www-move.com/",
    "http://https-move.com/": "https://https-move.com/",
    "http://folder-move.com/old/": "http://folder-move.com/new/",
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a")
    (folder / "registo.csv.gz").write_bytes(gzip.compress(REGISTRY.encode("cp1252")))
    (folder / "urls.txt").write_text("http://a.pt/page#part\nhttp://[broken\nhttp://a.pt/other\n")
    with Web() as web:
        for url in [*HOMES, "http://seguro.pt/", "http://a.pt/page", "http://a.pt/other"]:
            web.page(url, f"Início de {url}")
        for seed, target in MOVES.items():
            web.redirect(seed, target)
            web.page(target, links("behind"))
        lists = folder / "registo.csv.gz", folder / "urls.txt"
        with Crawled(folder / "archive", web, *lists, *MOVES) as crawled:
            yield crawled


@pytest.mark.parametrize("home", HOMES)
@pytest.mark.slow
def test_a_bare_domain_is_found_under_the_spelling_that_answers(crawl, home):
    assert crawl.captures[home].status == 200
    assert crawl.web.asked.count(home) == 1


def test_no_spelling_is_tried_after_one_has_answered(crawl):
    assert not [url for url in crawl.web.asked if url.startswith("http://seguro.pt")]


def test_bad_lines_are_reported_by_number_and_the_others_crawled(crawl):
    assert "registo.csv.gz, line 9: 'não é um domínio'" in crawl.messages
    assert "urls.txt, line 2: 'http://[broken'" in crawl.messages
    assert crawl.messages.count("Skipped") == 2
    assert {"/page", "/other"} <= set(crawl.asked("a.pt"))


@pytest.mark.parametrize("seed", MOVES)
def test_a_seed_that_redirects_brings_the_site_behind_it(crawl, seed):
    assert crawl.captures[seed].redirect == MOVES[seed]
    assert MOVES[seed] + "behind" in crawl.captures


def test_a_missing_list_starts_no_crawl(archive, web):
    result = cli.run(archive, "crawl", "a.pt", "seeds.txt", status=2)
    assert "seeds.txt" in result.err
    assert archive.storage.crawls() == [] and web.asked == []


@pytest.fixture
def direct(tmp_path, web):
    """Crawls with no proxy. Every name that `dns` knows leads to `web`."""
    with NameServer() as dns:
        settings = {"crawl.proxy": "", "crawl.dns_servers": [dns.address]}

        def crawl(*seeds, more=None):
            return Crawled(tmp_path / "a", web, *seeds, settings=settings | (more or {}))

        yield dns, crawl


def test_dead_names_are_asked_for_once_and_the_address_is_recorded(web, direct):
    dns, crawl = direct
    live = [f"http://live{n}.pt:{web.port}/" for n in range(20)]
    dead = [f"http://dead{n}.pt:{web.port}/{page}" for n in range(10) for page in "ab"]
    for number, url in enumerate(live):
        dns.names[f"live{number}.pt"] = ["127.0.0.1"]
        web.page(url, links("/more"))
    with crawl(*dead, *live, more={"crawl.private_networks": ["127.0.0.1"]}) as crawled:
        assert {crawled.record(url)[0]["WARC-IP-Address"] for url in live} == {"127.0.0.1"}
        assert {crawled.log[url][-1].reason for url in dead} == {"no-such-host"}
    assert len(dns.asked) == len(set(dns.asked)) == 30


def test_only_the_private_place_that_a_seed_names_is_reached(web, direct):
    dns, crawl = direct
    dns.names["inside.pt"] = ["127.0.0.1"]
    home = f"http://127.0.0.1:{web.port}/"
    with Web() as other:
        by_name, by_number = (f"http://{host}:{other.port}" for host in ("inside.pt", "127.0.0.1"))
        web.page(home, links("/more", "/away", f"{by_name}/link") + f"<img src={by_number}/embed>")
        web.redirect(f"{home}away", f"{by_name}/redirect")
        with crawl(home, f"{by_name}/seed") as crawled:
            assert f"{home}more" in crawled.captures
            refused = [f"{by_name}/{path}" for path in ("link", "redirect", "seed")]
            reasons = {crawled.log[url][-1].reason for url in [*refused, f"{by_number}/embed"]}
        assert reasons == {"private-address"} and other.log == []
