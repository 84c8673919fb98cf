import pytest
from hypothesis import given
from hypothesis import strategies as st
from pywb.utils.canonicalize import canonicalize

from archiver import urls
from archiver.errors import UsageError
from archiver.urls import Match

TOKEN = "0123456789abcdef0123456789ABCDEF"


@pytest.mark.parametrize(
    ("link", "normal"),
    [
        ("../b c#part", "http://a.pt/b%20c"),
        ("HTTPS://Ação.PT:443", "https://xn--ao-siap.pt/"),
        (f"/p;jsessionid={TOKEN}?x=1", "http://a.pt/p?x=1"),
        (f"/p?PHPSESSID={TOKEN}", "http://a.pt/p"),
        (f"/p?a=1&sid={TOKEN}&b=2", "http://a.pt/p?a=1&b=2"),
        ("/(S(abcdefghijklmnopqrstuvwx))/p.aspx", "http://a.pt/p.aspx"),
        ("/article.php?sid=42", "http://a.pt/article.php?sid=42"),
        ("/n?sid=5f2b8c1de4b0a93c7d1e6f42", "http://a.pt/n?sid=5f2b8c1de4b0a93c7d1e6f42"),
        ("/n?sid=201503011200000000000042", "http://a.pt/n?sid=201503011200000000000042"),
        ("/n?sid=governoaprovaoorcamentogeral", "http://a.pt/n?sid=governoaprovaoorcamentogeral"),
        ("/n?sid=k3v9q0m1t7r5c2h8d4n6p0s1ab", "http://a.pt/n"),
        ("/n?SessionID=lit3py55t21z5v55vlm25s55", "http://a.pt/n"),
        ("/(X(1)S(lit3py55t21z5v55vlm25s55))/p.aspx", "http://a.pt/p.aspx"),
        ("/app/(X(1)A(Zk-9_b)F(x8Y))/news/1", "http://a.pt/app/news/1"),
        ("/p.aspx?AspxAutoDetectCookieSupport=1", "http://a.pt/p.aspx"),
        ("/(X(1))/", "http://a.pt/"),
        ("/wiki/(f(y))/graph", "http://a.pt/wiki/(f(y))/graph"),
        ("http://user:s%40cret@b.pt/x@y?to=a@b.pt", "http://b.pt/x@y?to=a@b.pt"),
        ("//token@b.pt", "http://b.pt/"),
        ("/sessao?", "http://a.pt/sessao?"),
        ("mailto:x@a.pt", None),
        ("http://[your-site/", None),
    ],
)
def test_a_link_takes_its_normal_form(link, normal):
    assert urls.normalize(link, "http://a.pt/folder/page") == normal


labels = st.sampled_from(["www", "www2", "a", "b-c", "-", "10", "0x1f", "pt", "xn--ao-siap", "Up"])
segments = st.sampled_from(["", "a", "B.html", ".", "..", "a..", "~x", "%41", "é", "a b", "a;b"])


@given(
    st.sampled_from(["http", "https"]),
    st.lists(labels, min_size=1, max_size=4).map(".".join),
    st.sampled_from(["", "", "", ":80", ":8080"]),
    st.lists(segments, max_size=4).map(lambda parts: "".join(f"/{part}" for part in parts)),
    st.sampled_from(["", "", "", "?", "?b=1&A=2"]),
)
def test_keys_are_pywbs(scheme, host, port, path, query):
    url = f"{scheme}://{host}{port}{path}{query}"
    assert urls.pywb_key(url) == canonicalize(url)
    if not (host.startswith("www") and host.count(".") == 1):
        assert urls.surt_key(url) == canonicalize(url)


@pytest.mark.parametrize("path", ["/", "/é", "/a?b=1"])
@pytest.mark.parametrize(
    ("host", "start"),
    [
        ("www24.pt", "pt,www24)"),
        ("www.www24.pt", "pt,www24)"),
        ("WWW24.PT.:81", "pt,www24:81)"),
        ("www.pt", "pt,www)"),
        ("www24.com.pt", "pt,com,www24)"),
        ("www24.blogspot.com", "com,blogspot,www24)"),
        ("www24.a.com.pt", "pt,com,a)"),
        ("user:secret@www.a.pt", "pt,a)"),
        ("www.gov.uk", "uk,gov)"),
    ],
)
def test_www_stays_in_the_key_where_it_names_the_site(host, start, path):
    rest = canonicalize(f"http://a.pt{path}").removeprefix("pt,a)")
    assert urls.surt_key(f"https://{host}{path}") == start + rest


def test_articles_named_by_sid_have_their_own_keys():
    url = "http://a.pt/n?sid=5f2b8c1de4b0a93c7d1e6f42"
    assert urls.surt_key(urls.normalize(url)) == "pt,a)/n?sid=5f2b8c1de4b0a93c7d1e6f42"


def test_very_long_urls_keep_distinct_keys_that_fit_an_index():
    first, second = (urls.surt_key(f"http://a.pt/{'x' * 5000}{end}") for end in "12")
    assert first != second
    assert len(first) == 2000


@pytest.mark.parametrize(
    ("typed", "match", "inside", "outside"),
    [
        ("a.pt/x", Match.EXACT, ["https://www.a.pt/X/"], ["http://a.pt/xy", "http://a.pt/x?q"]),
        (
            "a.pt/news/",
            Match.PREFIX,
            ["http://a.pt/news/", "http://a.pt/news/1", "http://a.pt/news/?p=2"],
            ["http://a.pt/newsletter"],
        ),
        ("a.pt", Match.HOST, ["http://www.a.pt/x", "http://a.pt:81/"], ["http://b.a.pt/"]),
        ("a.pt", Match.DOMAIN, ["http://a.pt/", "http://c.b.a.pt/"], ["http://a-b.pt/"]),
        ("www24.pt", Match.HOST, ["https://www24.pt/é"], ["http://www25.pt/é", "http://www.pt/"]),
        ("www24.com.pt", Match.DOMAIN, ["http://a.www24.com.pt/"], ["http://a.com.pt/"]),
        (
            "www.com.pt",
            Match.DOMAIN,
            ["http://www.com.pt/", "http://a.www.com.pt/"],
            ["http://a.com.pt/", "http://www2.com.pt/"],
        ),
        (".pt", Match.DOMAIN, ["http://a.com.pt/"], ["http://a.ptx/"]),
    ],
)
def test_a_match_covers_its_part_of_the_web(typed, match, inside, outside):
    ranges = urls.key_ranges(typed, match)
    covered = [url for url in inside + outside if any(urls.surt_key(url) in r for r in ranges)]
    assert covered == inside


@pytest.mark.parametrize("typed", [" a.pt:8080/x#y", "http:/a.pt:8080/x", "HTTP://u:p@A.PT:8080/x"])
def test_a_typed_url_is_normalized(typed):
    assert urls.typed_url(typed) == "http://a.pt:8080/x"


@pytest.mark.parametrize("typed", ["", "two words", "ftp://a.pt/", "javascript:alert(1)"])
def test_what_is_no_web_address_is_refused(typed):
    with pytest.raises(UsageError, match="not a web address"):
        urls.typed_url(typed)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("www.a.com.pt", "a.com.pt"),
        ("x.a.blogspot.com", "a.blogspot.com"),
        ("x.y.a.test", "a.test"),
        ("127.0.0.1", "127.0.0.1"),
    ],
)
def test_the_registered_domain(host, domain):
    assert urls.registered_domain(host) == domain


@given(
    st.lists(
        st.sampled_from(
            [*"aB1=&+,:/-._~%? ", "//", "..", "sid=", "ASPSESSIONIDabcdefgh=", "a" * 24, "0" * 32]
        ),
        max_size=8,
    ),
    st.sampled_from(["", "/", "/A.aspx", "/a/"]),
)
def test_the_key_of_a_url_with_a_query_is_pywbs(parts, path):
    url = f"http://a.pt{path}?{''.join(parts)}"
    assert urls.surt_key(url) == urls.pywb_key(url)
