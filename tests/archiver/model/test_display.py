import pytest

from archiver.model.display import readable_url
from archiver.urls import normalize, typed_url


@pytest.mark.parametrize(
    "typed",
    ["http://παράδειγμα.ελ/σελίδα?q=ναι", "https://www.café.pt/eleições", "http://例え.jp/東京"],
)
def test_a_url_is_shown_as_typed(typed):
    assert normalize(typed).isascii()
    assert readable_url(normalize(typed)) == typed


@pytest.mark.parametrize(
    "url",
    [
        "http://a.pt/a%20b%2Fc%3F",
        "http://a.pt/elei%E7%F5es",
        "http://a.pt/%E2%80%AEfdp.exe",
        "http://a.pt/xn--caf-dma",
        normalize("http://pаypal.com/"),
    ],
)
def test_what_would_mislead_or_change_the_url_stays_encoded(url):
    assert readable_url(url) == typed_url(url) == url


def test_a_host_name_alone_is_decoded():
    assert readable_url("xn--caf-dma.pt") == "café.pt"
