import csv
import io

from tests.support.browsing import attributes, texts


def rows(answer):
    return list(csv.DictReader(io.StringIO(answer.text.removeprefix("\ufeff"))))


def test_a_result_list_downloads_whole_with_its_filters(ask, portal):
    (link,) = attributes(ask("/search", q="bacalhau", site="receitas.pt"), "[href*='search.csv']")
    found = rows(ask(link))
    assert sorted(row["url"] for row in found) == [f"http://receitas.pt/{n:02}" for n in range(30)]
    assert found[0]["replay"] == f"{portal.replay}/web/20120601100000/{found[0]['url']}"


def test_a_history_downloads_within_its_dates(ask):
    (link,) = attributes(ask("/history", url="jornal.pt/ponte"), "[href*='history.csv']")
    assert [(row["status"], row["date"][:10]) for row in rows(ask(link))] == [("200", "2010-03-05")]
    assert len(rows(ask("/history.csv", url="jornal.pt", **{"from": "2012"}))) == 1


def test_hubs_and_authorities_are_listed_and_their_graph_downloads(ask):
    (link,) = attributes(ask("/search", q="jornal"), "[href*='/hubs']")
    page = ask(link)
    assert texts(page, "#authority .address") == ["http://jornal.pt/"]
    assert texts(page, "#hub a")[0].startswith("<script>")
    pages, links = (rows(ask(each)) for each in attributes(page, "[href*='.csv']"))
    assert [row["url"] for row in pages if float(row["authority"])] == ["http://jornal.pt/"]
    assert [row["target"] for row in links] == ["http://jornal.pt/"]


def test_a_question_shows_partial_matches_and_a_short_query_offers_less(ask):
    page = ask("/search", q="quantos arcos tem a ponte nova")
    assert texts(page, "#total")[0].startswith("No page has all of the words")
    assert texts(page, ".hit h2")[0] == "A ponte"
    assert "nova" in texts(page, ".hit:first-child .missing s")
    assert texts(ask("/search", q="ponte arcos natas"), ".shorter") == ["ponte arcos"]
