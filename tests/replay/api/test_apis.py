"""The CDX, availability and Memento APIs, through a real server and real clients."""

import base64
import csv
import hashlib
import json
import string
import subprocess
from collections import defaultdict
from urllib.parse import quote

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.tools import peer, public_data
from tests.support.warcs import Page, add_pages, import_files

ONE = Page("http://a.pt/", "one", "20100101000000")
PAGES = [
    ONE,
    Page("http://a.pt/", timestamp="20100601000000", revisit_of=ONE),
    Page("http://a.pt/", "two", "20120101000000"),
    Page("http://a.pt/", "gone", "20150101000000", status=404),
    Page("http://a.pt/news/1?x=1", "news", "20110101000000"),
    Page("http://a.pt/news/logo.png", "png", "20110101000000", mime="image/png"),
    Page("http://a.pt/newsletter", "letter", "20110101000000"),
    Page("http://sub.a.pt/", "sub", "20110101000000"),
    Page("http://ab.pt/", "other", "20110101000000"),
    # Three spellings of a key in one second, which paging must neither skip nor repeat.
    *(
        Page(f"{start}many.pt/{n:02}", str(n))
        for n in range(20)
        for start in ("http://", "https://", "http://www.")
    ),
    *(Page(f"http://vast.pt/{n:03}", str(n)) for n in range(501)),
]
MANY = sorted(page.url for page in PAGES if "many" in page.url)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("apis") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES)
        with Served(archive, {"serve.max_rows": 50}) as served:
            yield served


def lines(served, **query):
    answer = served.get("/cdx", output="json", **query)
    assert answer.status == 200, answer.text
    return [json.loads(line) for line in answer.text.splitlines()]


def rows(served, **query):
    answer = served.get("/cdx/search/cdx", output="json", **query)
    assert answer.status == 200, answer.text
    return answer.json


def months(found):
    return [line["timestamp"][:6] for line in found]


def test_a_revisit_is_listed_as_the_capture_it_stands_for(served):
    first, revisit, *_ = lines(served, url="a.pt")
    sha1 = base64.b32encode(hashlib.sha1(b"one").digest()).decode()
    expected = {"urlkey": "pt,a)/", "mime": "text/html", "status": "200", "digest": sha1}
    assert expected.items() <= first.items() and expected.items() <= revisit.items()


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"url": "https://www.a.pt"}, 4),
        ({"url": "a.pt/news/*"}, 2),
        ({"url": "a.pt/news", "matchType": "prefix"}, 3),
        ({"url": "a.pt", "matchType": "host"}, 7),
        ({"url": "*.a.pt"}, 8),
        ({"url": "a.pt", "from": "2010-06", "to": "2012"}, 2),
        ({"url": "a.pt", "collection": "another"}, 0),
        ({"url": "*.a.pt", "offset": 7}, 1),
        ({"url": "*.a.pt", "collapse": "urlkey"}, 5),
        ({"url": "a.pt", "collapse": "digest"}, 3),
        ({"url": "a.pt", "collapse": "timestamp:4"}, 3),
        ({"url": "*.a.pt", "collapseTime": 4}, 7),
        ({"url": "nowhere.pt"}, 0),
    ],
)
def test_both_dialects_select_alike(served, query, count):
    assert len(lines(served, **query)) == len(rows(served, **query)[1:]) == count


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        (["mime:image"], 1),
        (["=mime:image"], 0),
        (["!=status:200"], 1),
        (["~url:.*/news/"], 2),
        (["~url:news"], 0),
        (["url:news", "!mime:png"], 2),
        (["logo"], 1),
    ],
)
def test_pywb_filters(served, filters, count):
    assert len(lines(served, url="*.a.pt", filter=filters)) == count


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        (["mimetype:image"], 0),
        (["mimetype:image/.*"], 1),
        (["!statuscode:[23].."], 1),
        (["~original:news", "statuscode:200"], 3),
        (["original:(.*)*(.*)*(.*)*!"], 0),
    ],
)
def test_wayback_filters(served, filters, count):
    assert len(rows(served, url="*.a.pt", filter=filters)[1:]) == count


def test_orders(served):
    assert months(lines(served, url="a.pt", sort="reverse", limit=2)) == ["201501", "201201"]
    assert months(lines(served, url="a.pt", limit=-2)) == ["201201", "201501"]
    assert months(lines(served, url="a.pt", limit=-2, collapse="digest", to=2012)) == [
        *("201001", "201201")
    ]
    assert months(lines(served, url="a.pt", closest="201107")) == [
        *("201201", "201006", "201001", "201501")
    ]
    assert months(lines(served, url="*.a.pt", closest="201004", limit=2)) == ["201006", "201001"]


def test_layouts(served):
    query = {"url": "sub.a.pt", "fl": "timestamp,original"}
    assert rows(served, **query) == [
        ["timestamp", "original"],
        ["20110101000000", "http://sub.a.pt/"],
    ]
    assert served.get("/cdx/search/cdx", **query).text == "20110101000000 http://sub.a.pt/\n"
    assert rows(served, url="sub.a.pt")[0] == [
        *("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
    ]
    assert rows(served, url="nowhere.pt") == []
    cdxj = served.get("/cdx", url="sub.a.pt", fl="status").text
    assert cdxj == 'pt,a,sub)/ 20110101000000 {"status": "200"}\n'


@pytest.mark.parametrize("extra", [{}, {"filter": "status:200"}])
def test_pages_cover_everything_once_and_then_end(served, extra):
    query = {"url": "*.many.pt", "pageSize": 25} | extra
    assert served.get("/cdx", showNumPages="true", **query).json["pages"] == 3
    assert served.get("/cdx/search/cdx", showNumPages="true", **query).json == 3
    found = [line["url"] for page in range(3) for line in lines(served, page=page, **query)]
    assert sorted(found) == MANY
    assert served.get("/cdx", page=3, **query).status == 400


def resumed(served, **query):
    found, key = [], ""
    while True:
        reply = rows(served, fl="original", showResumeKey="true", resumeKey=key, **query)[1:]
        if [] not in reply:
            return found + [row[0] for row in reply]
        *listed, _, (key,) = reply
        found += [row[0] for row in listed]


@pytest.mark.parametrize("limit", [7, 60, 1000])
def test_resume_keys_cover_everything_once(served, limit):
    assert sorted(resumed(served, url="*.many.pt", limit=limit)) == MANY


def test_a_filter_over_too_many_captures_is_refused_unless_it_can_resume(served):
    query = {"url": "*.vast.pt", "filter": "original:.*/(000|500)"}
    refusal = served.get("/cdx/search/cdx", **query)
    assert refusal.status == 400 and "showResumeKey" in refusal.json["error"]
    assert resumed(served, **query) == ["http://vast.pt/000", "http://vast.pt/500"]
    assert len(lines(served, url="*.vast.pt", limit=400)) == 50


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/cdx", "url"),
        ("/cdx?url=http://[", "url"),
        ("/cdx?url=a.pt%00", "url"),
        *((f"/cdx?url=a.pt&{name}=abc", name) for name in ("limit", "page", "from", "to", "fl")),
        *((f"/cdx?url=a.pt&{name}=abc", name) for name in ("matchType", "output", "sort")),
        ("/cdx?url=a.pt&closest=201313", "closest"),
        ("/cdx?url=a.pt&from=2020&to=2010", "to"),
        ("/cdx?url=a.pt&limit=" + "9" * 30, "limit"),
        ("/cdx?url=a.pt&filter=~url:(", "filter"),
        ("/cdx?url=a.pt&filter=colour:red", "filter"),
        ("/cdx/search/cdx?url=a.pt&collapse=timestamp:x", "collapse"),
        ("/cdx/search/cdx?url=a.pt&resumeKey=%C3%A9", "resumeKey"),
        ("/cdx/search/cdx?url=a.pt&pageSize=0", "pageSize"),
        ("/wayback/available", "url"),
        ("/wayback/available?url=a.pt&timestamp=soon", "timestamp"),
        ("/textsearch", "q"),
        ("/textsearch?q=a&maxItems=-1", "maxItems"),
        ("/textsearch?q=a&offset=10000", "offset"),
        ("/textsearch?q=a&fields=colour", "fields"),
        ("/textsearch?q=a&dedupField=colour", "dedupField"),
        ("/textsearch?metadata=a.pt", "metadata"),
        ("/textextracted?m=a.pt/20191340000000", "m"),
    ],
)
def test_a_bad_parameter_is_named(served, path, name):
    answer = served.get(path)
    assert answer.status == 400 and answer.json["error"].startswith(f"Bad parameter {name}:")
    assert answer.headers["Access-Control-Allow-Origin"] == "*"


def test_availability_gives_the_nearest_capture_that_is_no_error(served):
    assert served.get("/wayback/available", url="a.pt").json["archived_snapshots"] == {
        "closest": {
            "available": True,
            "status": "200",
            "timestamp": "20120101000000",
            "url": f"{served.replay}/web/20120101000000/http://a.pt/",
        }
    }
    dated = served.get("/wayback/available", url="a.pt", timestamp="20100520").json
    assert dated["archived_snapshots"]["closest"]["timestamp"] == "20100601000000"
    assert served.get("/wayback/available", url="nowhere.pt").json["archived_snapshots"] == {}


def test_the_timegate_negotiates_by_date(served):
    answer = served.get("/web/http://a.pt/", {"Accept-Datetime": "Thu, 20 May 2010 00:00:00 GMT"})
    assert (answer.status, answer.headers["Vary"]) == (302, "accept-datetime")
    assert answer.headers["Location"] == f"{served.replay}/web/20100601000000/http://a.pt/"
    assert '<http://a.pt/>; rel="original"' in answer.headers["Link"]
    assert answer.headers["Memento-Datetime"] is None
    assert "/web/20150101000000id_/" in served.get("/web/id_/a.pt").headers["Location"]
    assert served.get("/web/http://a.pt/", {"Accept-Datetime": "yesterday"}).status == 400
    assert served.get("/web/http://nowhere.pt/").status == 404


def test_the_timemap_lists_every_memento(served):
    answer = served.get("/web/timemap/link/a.pt")
    assert answer.headers["Content-Type"] == "application/link-format"
    web = f"{served.replay}/web"
    first, last = "Fri, 01 Jan 2010 00:00:00 GMT", "Thu, 01 Jan 2015 00:00:00 GMT"
    assert answer.text.removesuffix("\n").split(",\n") == [
        '<http://a.pt/>; rel="original"',
        f'<{web}/http://a.pt/>; rel="timegate"',
        f'<{web}/timemap/link/http://a.pt/>; rel="self"; type="application/link-format"; '
        f'from="{first}"; until="{last}"',
        f'<{web}/20100101000000/http://a.pt/>; rel="first memento"; datetime="{first}"',
        f'<{web}/20100601000000/http://a.pt/>; rel="memento"; '
        'datetime="Tue, 01 Jun 2010 00:00:00 GMT"',
        f'<{web}/20120101000000/http://a.pt/>; rel="memento"; '
        'datetime="Sun, 01 Jan 2012 00:00:00 GMT"',
        f'<{web}/20150101000000/http://a.pt/>; rel="last memento"; datetime="{last}"',
    ]
    assert served.get("/web/timemap/link/nowhere.pt").status == 404


@pytest.mark.parametrize("path", ["/cdx?url=a.pt", "/web/a.pt", "/web/timemap/link/a.pt"])
@pytest.mark.parametrize("method", ["GET", "OPTIONS"])
def test_other_sites_may_read_the_apis(served, path, method):
    assert served.get(path, method=method).headers["Access-Control-Allow-Origin"] == "*"


def test_other_sites_may_not_read_or_frame_the_portal(served):
    headers = served.get("/").headers
    assert headers["Access-Control-Allow-Origin"] is None
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_the_openapi_file_describes_every_api_at_its_own_address(served):
    from replay.commands.serve import create_public_app

    described = served.get("/openapi.json").json
    routes = create_public_app(served.archive, 80, 81).portal.url_map.iter_rules()
    apis = {route.rule for route in routes if route.endpoint.startswith("api.")}
    assert apis - {"/openapi.json"} == {p for p in described["paths"] if not p.startswith("/web/")}
    assert described["servers"] == [{"url": served.portal}]
    assert described["paths"]["/web/{url}"]["servers"] == [{"url": served.replay}]


def as_peer(script, *arguments):
    done = subprocess.run(
        [peer("python"), "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


CDX_TOOLKIT = """
import json, sys, cdx_toolkit
cdx_toolkit.myrequests.retry_info["default"]["minimum_interval"] = 0
cdx = cdx_toolkit.CDXFetcher(source=sys.argv[1], wb=sys.argv[2])
print(json.dumps({
    "paged": sorted(capture["url"] for capture in cdx.iter("*.many.pt")),
    "contents": [capture.text for capture in cdx.get("a.pt/*", filter="!status:404", limit=5)],
    "lacking": cdx.get("nowhere.pt") + list(cdx.iter("nowhere.pt")),
    "pages": cdx.get_size_estimate("*.many.pt", as_pages=True),
}))
"""


@pytest.mark.parametrize("route", ["/cdx", "/cdx/search/cdx"])
def test_cdx_toolkit_lists_pages_and_fetches(served, route):
    assert as_peer(CDX_TOOLKIT, served.portal + route, f"{served.replay}/web") == {
        "paged": MANY,
        "contents": ["one", "one", "two", "news", "png"],
        "lacking": [],
        "pages": 2,
    }


MEMENTO_CLIENT = """
import datetime, json, sys, requests
from memento_client import MementoClient
# The client would ask the original site whether it is a memento. This answer spares it that.
original = requests.Response()
original.status_code = 200
client = MementoClient(timegate_uri=sys.argv[1], check_native_timegate=False)
when = datetime.datetime(2010, 5, 20)
info = client.get_memento_info("http://a.pt/", when, req_uri_response=original)
print(json.dumps(info["mementos"], default=str))
"""


def test_memento_client_finds_the_closest_and_its_neighbours(served):
    mementos = as_peer(MEMENTO_CLIENT, f"{served.replay}/web/")
    assert {name: memento["datetime"][:7] for name, memento in mementos.items()} == {
        **{"first": "2010-01", "prev": "2010-01", "closest": "2010-06"},
        **{"next": "2012-01", "last": "2015-01"},
    }
    assert mementos["closest"]["uri"] == [f"{served.replay}/web/20100601000000/http://a.pt/"]


@pytest.mark.slow
def test_real_files_by_other_tools_replay_as_an_independent_reader_found_them(archive):
    folder = public_data("archives")
    with (folder / "EXPECTED.tsv").open() as table:
        expected = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    import_files(archive, *sorted({folder / row["file"] for row in expected}), crawl="real")
    bodies = defaultdict(set)
    for row in expected:
        bodies[row["timestamp"], quote(row["url"], safe=string.punctuation)].add(row["sha1"])
    with Served(archive) as served:
        for (timestamp, url), digests in bodies.items():
            answer = served.get(f"/web/{timestamp}id_/{url}")
            # The table gives no digest for a revisit.
            assert digests & {"-", hashlib.sha1(answer.body).hexdigest()}, (timestamp, url)
            if digests != {"-"}:
                assert served.get(f"/web/{timestamp}mp_/{url}", follow=True).status < 500
