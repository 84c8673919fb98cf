"""A player is offered the rendition that is archived."""

import re

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

RATES = {"low": 100, "mid": 200, "top": 300}
MASTER = '#EXTM3U\r\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",URI="/audio.m3u8"\r\n' + "".join(
    f"#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=9,BANDWIDTH={rate}\r\nhttp://a.pt/{name}.m3u8\r\n"
    for name, rate in RATES.items()
)
MANIFEST = """<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT4S"><Period>
<SegmentTemplate media="$RepresentationID$$Number$.ts" duration="2"/><AdaptationSet>
<Representation id="low" bandwidth="100"/><Representation id="top" bandwidth="300"/>
<Representation id="mid" bandwidth="200"><Label>m</Label></Representation></AdaptationSet>
<AdaptationSet><Representation id="audio" bandwidth="9"/></AdaptationSet></Period></MPD>"""
HLS = "application/vnd.apple.mpegurl"
MEDIA = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n{0}1.ts\n/{0}2.ts\n#EXT-X-ENDLIST\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    segments = ("low1", "low2", "mid1", "mid2", "top1")
    pages = [
        Page("http://a.pt/master.m3u8", MASTER, mime="text/plain"),
        Page("http://a.pt/film", MANIFEST, mime="application/dash+xml"),
        *(Page(f"http://a.pt/{name}.m3u8", MEDIA.format(name), mime=HLS) for name in RATES),
        *(Page(f"http://a.pt/{name}.ts", name, mime="video/mp2t") for name in segments),
    ]
    with Archive.create(tmp_path_factory.mktemp("film") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", pages)
        with Served(archive) as served:
            yield served


def test_the_best_rendition_that_is_whole_and_visible_is_offered(served):
    def offered():
        master, manifest = (
            served.get(f"/web/2020mp_/http://a.pt/{name}", {"X-Pywb-Requested-With": "fetch"}).text
            for name in ("master.m3u8", "film")
        )
        return re.findall(r"(\w+)\.m3u8", master), re.findall(r' id="(\w+)"', manifest)

    assert offered() == (["audio", "mid"], ["mid", "audio"])
    served.archive.rulebook.block("a.pt/mid2.ts", reason="copyright")
    assert offered() == (["audio", "low"], ["low", "audio"])
    assert served.get("/web/2020id_/http://a.pt/master.m3u8").text == MASTER


def test_a_browsers_own_player_gets_links_into_the_archive(served):
    assert "\nlow1.ts\n/web/2020oe_/http://a.pt/low2.ts\n" in (
        served.get("/web/2020oe_/http://a.pt/low.m3u8").text
    )
    master = served.get("/web/2020oe_/http://a.pt/master.m3u8").text
    assert 'URI="/web/2020oe_/http://a.pt/audio.m3u8"' in master
