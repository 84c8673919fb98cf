"""Each site: what it shows, and what a visitor does on it."""

from collections.abc import Callable
from dataclasses import dataclass

from playwright.sync_api import expect


def _read(frame):
    """Most sites need nothing more than to be opened."""


def _scroll(frame):
    for _ in range(16):
        frame.evaluate("scrollBy(0, 500)")
        frame.wait_for_timeout(150)


def _read_all_news(frame):
    for number in range(2, 7):
        if number <= 4:
            frame.evaluate("scrollTo(0, document.body.scrollHeight)")
        else:
            frame.get_by_text("Carregar mais").click()
        expect(frame.get_by_text(f"Notícia {number}")).to_be_attached()


def _play(frame):
    frame.wait_for_function("document.querySelector('video').readyState > 0")
    frame.locator("video").evaluate("video => { video.playbackRate = 8; video.play(); }")
    frame.wait_for_function("document.querySelector('video').ended")


def _click(text):
    return lambda frame: frame.get_by_text(text).click()


@dataclass(frozen=True)
class ModernSite:
    """A site, whose sources are in the folder of its name."""

    name: str
    #: A word that the home page shows once the visitor has acted, and that no other site has.
    word: str
    pictures: tuple[str, ...] = ()
    #: The text of a link on the home page, and a word that shows once it is followed.
    route: tuple[str, str] | None = None
    act: Callable = _read
    scheme: str = "https"

    @property
    def home(self):
        return f"{self.scheme}://{self.name}.pt/"

    def browse(self, frame):
        """Do what a visitor does on the home page, which is open in `frame`."""
        if self.name != "consent":
            expect(frame.locator("body")).to_contain_text(self.word)
        self.act(frame)
        expect(frame.locator("body")).to_contain_text(self.word)

    def follow_route(self, frame):
        link, word = self.route
        frame.get_by_role("link", name=link).first.click()
        expect(frame.get_by_text(word).first).to_be_visible()


_PANELS = "painel-1", "painel-2", "painel-2-grande", "painel-3-300", "painel-4"
_RECIPES = "sopas", "sopas-segredo", "doces", "doces-segredo"
_NEWS = tuple(f"noticia-{number}" for number in range(1, 7))

SITES = (
    ModernSite("docsify", "azenha", ("azenha", "peneira"), ("Peneiras", "farelo"), scheme="http"),
    ModernSite("swagger", "marégrafo", ("porto",)),
    ModernSite("reveal", "astrolábio", ("astrolabio", "balestilha"), ("Seguinte", "polar")),
    ModernSite("vitepress", "lagar", ("lagar", "enxerto"), ("Enxertos", "zambujeiro")),
    ModernSite("vue", "burel", ("burel", "manta"), ("Mantas", "cobertor")),
    ModernSite("react", "açorda", _RECIPES, ("Doces", "sericaia"), _click("Segredo"), "http"),
    ModernSite("hls", "cabeçudos", act=_play),
    ModernSite("dash", "moliceiros", act=_play),
    ModernSite("leaflet", "Berlengas"),
    ModernSite("lazysizes", "azulejos", _PANELS, act=_scroll, scheme="http"),
    ModernSite("scroll", "transumância", _NEWS, ("Notícia 1", "chocalhos"), _read_all_news),
    ModernSite("graphql", "berlinda", ("coches", "liteiras")),
    ModernSite("consent", "filarmónica", ("coreto",), act=_click("Aceitar todos")),
)
