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
    assert urls.surt_key(url) == canonicalize(url)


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
        (".pt", Match.DOMAIN, ["http://a.com.pt/"], ["http://a.ptx/"]),
    ],
)
def test_a_match_covers_its_part_of_the_web(typed, match, inside, outside):
    ranges = urls.key_ranges(typed, match)
    covered = [url for url in inside + outside if any(urls.surt_key(url) in r for r in ranges)]
    assert covered == inside


@pytest.mark.parametrize("typed", [" a.pt:8080/x#y", "http:/a.pt:8080/x", "HTTP://A.PT:8080/x"])
def test_a_typed_url_may_be_untidy(typed):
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
