import hashlib
import itertools
import json

import pytest

from archiver.model.crawl_log import Trap
from archiver.settings.fetching import FetchSettings
from spiders.scope.traps import TrapDetector, url_trap

SETTINGS = FetchSettings()


@pytest.mark.parametrize(
    ("path", "trap"),
    [
        ("/" + "x" * 2100, Trap.LONG_URL),
        ("/img/img/img/img/a.png", Trap.REPEATED_SEGMENTS),
        ("/a/b/a/b/a/b/a/b/", Trap.REPEATED_SEGMENTS),
        ("/1" * 31, Trap.REPEATED_SEGMENTS),
        ("/x?lang=pt&lang=pt&lang=pt&lang=pt", Trap.PARAMETERS),
        ("/x?a=1&amp;amp;amp;b=2", Trap.PARAMETERS),
        ("/login?next=%2Flogin%253Fnext%25253D%2525252F", Trap.PARAMETERS),
        ("/calendario/2041/05/", Trap.CALENDAR),
        ("/agenda?dia=1901-05-03", Trap.CALENDAR),
        ("/index.php?month=3&year=2099", Trap.CALENDAR),
        ("/events?date=20400101", Trap.CALENDAR),
        ("/", None),
        ("/pt/noticias/pt/2019/05/pt.html", None),
        ("/00/00/00/00/12/cover.jpg", None),
        ("/agenda/2027/05/", None),
        ("/agenda-2030/objetivos", None),
        ("/catalogo?ano=1975", None),
        ("/diario/1910/10/05/", None),
        ("/eventos/1974/04/25", None),
        ("/produto/2045/12", None),
    ],
)
def test_traps_that_show_in_the_url_alone(path, trap):
    assert url_trap(f"http://a.pt{path}", SETTINGS, 2026) == trap


class Site:
    """A site whose detector is saved and restored at every step, as on eviction from memory."""

    def __init__(self):
        self.detector = TrapDetector(SETTINGS)

    def _restore(self):
        self.detector = TrapDetector(SETTINGS, json.loads(json.dumps(self.detector.state())))

    def follows(self, path, body, via="/"):
        self._restore()
        content = body.encode()
        sha256 = hashlib.sha256(content).hexdigest()
        return self.detector.saw(f"http://a.pt{path}", f"http://a.pt{via}", sha256, content)

    def refuses(self, path):
        self._restore()
        return self.detector.refuses(f"http://a.pt{path}")


@pytest.mark.parametrize("page", ["Not here <a href=more/>", "No {} here <a href=more/>"])
def test_an_error_page_that_links_to_itself_is_not_followed(page):
    site, path = Site(), "/gone/"
    while site.follows(path + "more/", page.format(path + "more/"), via=path):
        path += "more/"
        assert len(path) < 100
    assert site.detector.trap is Trap.SOFT_404
    assert site.follows("/real", "A real page") and site.detector.trap is None


def test_an_error_page_is_recognized_despite_its_clock_and_token():
    def page(second, token):
        return f"Not here. 10:20:{second} <input value={token * 8}> <a href=more/>"

    site = Site()
    site.follows("/robots.txt", page(30, "a1b2"))
    assert site.follows("/gone/", page(31, "c3d4")) and site.detector.trap is Trap.SOFT_404
    assert not site.follows("/gone/more/", page(32, "e5f6"), via="/gone/")
    assert site.follows("/real", page(33, "a7b8").replace("Not here", "Page 123"))
    assert site.detector.trap is None


def test_copies_of_a_real_page_keep_their_links():
    site = Site()
    assert all(site.follows(f"/album{n}/", "<a href=photos.html>") for n in range(100))
    assert site.refuses("/album100/") is None


def test_a_site_that_has_nothing_but_its_error_page_is_given_up():
    site = Site()
    site.follows("/robots.txt", "Parked")
    site.follows("/", "A thousand links")
    for number in range(99):
        assert site.refuses(f"/{number}") is None
        site.follows(f"/{number}", "Parked")
    assert site.refuses("/100") is Trap.SOFT_404


def test_a_calendar_is_followed_only_where_it_has_content():
    site = Site()
    days = [f"2020-{month:02}-{day:02}" for month in range(1, 5) for day in range(1, 29)]
    followed = [site.follows(f"/dia/{day}", f"Nada em {day}.") for day in days]
    assert followed.index(False) == 50 and site.detector.trap is Trap.CALENDAR
    assert site.follows("/dia/2020-06-13", "Santo António")


@pytest.mark.parametrize(
    ("page", "is_trap"),
    [
        ('<img src="/capas/{}.jpg">', False),
        ("<a href=/{}/diario.PDF>Ler</a>", False),
        ('<img src="/logo.png?v={}">', True),
    ],
)
def test_a_dated_page_with_its_own_picture_or_document_counts_as_new(page, is_trap):
    site = Site()
    days = [f"2020-{month:02}-{day:02}" for month in range(1, 5) for day in range(1, 29)]
    assert all(site.follows(f"/dia/{day}", page.format(day)) for day in days) != is_trap


def test_pages_that_differ_only_by_a_token_are_not_followed():
    site, tokens = Site(), [hashlib.md5(b"%d" % n).hexdigest() for n in range(60)]
    followed = [site.follows(f"/?t={t}", f"<a href=/?t={t[::-1]}>Home</a>") for t in tokens]
    assert followed.index(False) == 50 and site.detector.trap is Trap.SESSION


def test_numbered_pages_are_no_trap():
    site = Site()
    assert all(site.follows(f"/p/{n}", f"<a href=/p/{n + 1}>Page {n}</a>") for n in range(300))


def test_filters_that_combine_without_end_are_cut_but_new_values_pass():
    site = Site()
    choices = itertools.product(range(6), repeat=4)
    refusals = [site.refuses("/shop?a={}&b={}&c={}&d={}".format(*values)) for values in choices]
    assert 300 < refusals.count(None) < 400 and refusals[-1] is Trap.PARAMETERS
    assert site.refuses("/shop?a=1&product=77") is None


def test_a_forum_is_not_a_parameter_trap():
    site = Site()
    pages = itertools.product(range(1500), range(3))
    assert not any(site.refuses(f"/view.php?f={t % 9}&t={t}&start={n}") for t, n in pages)
