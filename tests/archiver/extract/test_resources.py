import pytest
from hypothesis import given
from hypothesis import strategies as st

from archiver.extract import dash
from archiver.extract.parsing import parse
from archiver.extract.resources import parse_resource

URL = "http://a.pt/d/file?token=t"
HTML, JSON = "text/html", "application/json"


def found(body, mime=HTML):
    parsed = parse_resource(body.encode(), mime, is_embed=True) or parse(body.encode(), mime)
    return [f"{x.kind} {x.url.removeprefix('http://a.pt')}" for x in parsed.resolved(URL)]


def paths(body):
    return [link.split(" ")[1].removeprefix("/d/") for link in found(body, "")]


@pytest.mark.parametrize(
    ("mime", "body", "expected"),
    [
        (HTML, '<img data-lazy-srcset="a.jpg 1x, b.jpg 2x">', ["embed /d/a.jpg", "embed /d/b.jpg"]),
        (
            HTML,
            '<img DATA-Full-Src="a.jpg" data-zoom-image=/i/7>',
            ["guess /d/a.jpg", "guess /i/7"],
        ),
        (
            HTML,
            '<div data-bg="url(a.png)"><p data-x="b.webp?w=2">',
            ["embed /d/a.png", "guess /d/b.webp?w=2"],
        ),
        (
            HTML,
            '<div data-href="a.html"><tr data-url="/b">',
            ["guessed-link /d/a.html", "guessed-link /b"],
        ),
        (
            HTML,
            '<li data-href="news/12"><li data-link="?p=2">',
            ["guessed-link /d/news/12", "guessed-link /d/file?p=2"],
        ),
        (HTML, """<video data-setup='{"src":"\\/v.m3u8"}'>""", ["guess /v.m3u8"]),
        (
            HTML,
            '<p data-date="1/2/2020" data-target=".nav" data-type="text/html" data-v="1.2">',
            [],
        ),
        (HTML, '<p data-url="/a/{{id}}" data-delete-url="/rm/1" data-href="mailto:a@a.pt">', []),
        (
            HTML,
            '<meta property="og:image" content="/a"><meta name=twitter:image content=b.png>',
            ["embed /a", "embed /d/b.png"],
        ),
        (
            HTML,
            "<meta name=x property=og:video content=/v><meta property=og:image:width content=1.5>",
            ["embed /v"],
        ),
        (HTML, '<script type=application/ld+json>{"@id":"/x","logo":"/l"}</script>', ["guess /l"]),
        (
            HTML,
            "<script>fetch('/a');$.get('/b');map.get('c');fetch('/d',{method:'POST'})</script>",
            ["guess /a", "guess /b"],
        ),
        (
            JSON,
            '{"a":[{"url":"\\/n\\/1","pic":"i/\\u00e9.png"}],"t":"and/or","v":"1.2"}',
            ["guessed-link /n/1", "guess /d/i/%C3%A9.png"],
        ),
        (
            JSON,
            '{"html":"<img src=\\"/a.png\\">","next":"http://a.pt/2","cut":"/thr',
            ["guess /a.png", "guessed-link /2"],
        ),
        (JSON, '{"$schema":"http://s.org/1","self":"http://a.pt/wp-json/wp/v2/posts/1"}', []),
        (HTML, ')]}\'\n[ "/a.png"]', ["guess /a.png"]),
        ("text/javascript", 'cb({"url":"/a"})', ["guessed-link /a"]),
        (HTML, "/* c */ body, a:hover { background: url(a.png) }", ["embed /d/a.png"]),
        ("text/plain", '@import "a.css";', ["embed /d/a.css"]),
        (
            HTML,
            "(function(){ i.src = '/a.png'; x = '<a href=\"' + u + '\">' })()",
            ["guess /a.png"],
        ),
        (HTML, "import x from './m.js'", ["embed /d/m.js"]),
        (HTML, "Warning: no file <a href=/a>", ["link /a"]),
        (
            "text/xml",
            '<?xml version="1.0"?><?xml-stylesheet type="text/xsl" href="s.xsl"?><a/>',
            ["embed /d/s.xsl"],
        ),
        (
            "text/xml",
            "<?xml-stylesheet href='s.css'?><rss><link>/a</link>",
            ["embed /d/s.css", "link /a"],
        ),
        (
            "text/xsl",
            '<xsl:stylesheet><xsl:import href="b.xsl"/><img src="a.png"/><img src="{@x}"/>',
            ["embed /d/b.xsl", "guess /d/a.png"],
        ),
    ],
)
def test_links(mime, body, expected):
    assert sorted(found(body, mime)) == sorted(expected)


def test_a_master_playlist_gives_one_variant_with_its_audio_and_subtitles():
    master = """\ufeff#EXTM3U
        #EXT-X-DEFINE:QUERYPARAM="token"
        #EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="low",URI="low-audio"
        #EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="high",NAME="a,b",URI="audio"
        #EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",URI="subtitles"
        #EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=999,BANDWIDTH=100,AUDIO="low"
        low
        #EXT-X-STREAM-INF:CODECS="a,b",BANDWIDTH=200,AUDIO="high",SUBTITLES="s"
        high?{$token}
        #EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=900,URI="frames"
    """
    assert paths(master) == ["high?t", "audio", "subtitles"]


def test_a_media_playlist_is_bounded():
    start = '#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MAP:URI="init"\n#EXT-X-KEY:URI="key"\n'
    playlist = start + "".join(f"#EXTINF:2,\r\n{number}\r\n" for number in range(10_500))
    assert paths(playlist) == ["init", "key", *map(str, range(10_470, 10_500))]
    assert paths(playlist + "#EXT-X-ENDLIST") == ["init", "key", *map(str, range(10_000))]


def mpd(inside, attributes='mediaPresentationDuration="PT0H0M5.0S"'):
    return (
        f'<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011" {attributes}>'
        f'<Period><AdaptationSet>{inside}<Representation id="lo" bandwidth="1"/>'
        '<Representation id="hi" bandwidth="2"/></AdaptationSet></Period></MPD>'
    )


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        (
            '<SegmentTemplate initialization="$RepresentationID$" '
            'media="$Bandwidth$-$Number%02d$" duration="20" timescale="10"/>',
            "hi 2-01 2-02 2-03",
        ),
        (
            '<SegmentTemplate media="$Time$"><SegmentTimeline><S t="1" d="1" r="1"/>'
            '<S d="1" r="-1"/></SegmentTimeline></SegmentTemplate>',
            "1 2 3 4",
        ),
        (
            '<BaseURL>v/</BaseURL><SegmentList><Initialization sourceURL="i"/>'
            '<SegmentURL media="a"/></SegmentList>',
            "v/i v/a",
        ),
        (
            '<BaseURL>all.mp4</BaseURL><SegmentBase><Initialization range="0-9"/></SegmentBase>',
            "all.mp4",
        ),
        ('<SegmentTemplate media="$Number$" duration="x"/>', ""),
    ],
)
def test_a_dash_manifest_gives_one_representation(inside, expected):
    assert paths(mpd(inside)) == expected.split()


def test_a_dash_manifest_is_bounded():
    template = '<SegmentTemplate media="$Number$" duration="2" startNumber="0"/>'
    assert len(paths(mpd(template, 'mediaPresentationDuration="P900Y"'))) == 10_000
    live = mpd(template, 'type="dynamic" availabilityStartTime="1970-01-01T00:00:00Z"')
    links = dash.links(live.encode(), URL, now=2_000_001)
    assert [x.url for x in links] == [f"http://a.pt/d/{n}" for n in range(999_970, 1_000_000)]


PIECES = ['"', "\\", "\\ud800", ":", "/a", "<", ">", "\n", "{$a}", "#EXT-X-STREAM-INF:", "=", "é"]


@given(
    st.sampled_from(['{"', "#EXTM3U\n", "<MPD", "<p data-x='{"]), st.lists(st.sampled_from(PIECES))
)
def test_a_malformed_body_gives_only_web_addresses(start, pieces):
    assert all(x.split(" ")[1].startswith(("/", "http")) for x in found(start + "".join(pieces)))
