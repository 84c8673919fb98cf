"""The invented sites and their pages, on any date."""

import random
import tomllib
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

#: The dates of the demo's crawls.
DATES = ("2012-03-05", "2012-05-14", "2013-03-11", "2015-03-09", "2018-03-12", "2022-03-07")
_NEVER = "9999"


@dataclass(frozen=True, kw_only=True)
class DemoPage:
    """A page of an invented site, and the dates between which it exists."""

    path: str
    title: str
    text: str
    language: str | None = None
    news: bool = False
    #: The alt text of a photograph. Pages with the same text have the same one, each in its size.
    photo: str | None = None
    since: str = ""
    until: str = _NEVER


@dataclass(frozen=True, kw_only=True)
class DemoSite:
    """An invented site, and the dates between which it exists."""

    host: str
    name: str
    motto: str
    #: The home page's text.
    text: str
    pages: tuple[DemoPage, ...] = ()
    links: tuple[str, ...] = ()
    category: str | None = None
    language: str = "pt"
    colour: str = "#444444"
    server: str = "Apache"
    #: Whether the country's registry lists it.
    seed: bool = True
    #: A second host that serves the same files.
    mirror: str | None = None
    #: Whether a script builds its pages, so that only a browser can capture them.
    scripted: bool = False
    redesigned: str = _NEVER
    since: str = ""
    until: str = _NEVER

    def pages_on(self, date: str) -> list[DemoPage]:
        """The home page and then the others, with the date written into their texts."""
        home = DemoPage(path="/", title=self.motto, text=self.text)
        return [
            replace(page, text=page.text.format(year=date[:4], date=date))
            for page in (home, *self.pages)
            if page.since <= date < page.until
        ]


def sites() -> list[DemoSite]:
    """Every site that ever exists."""
    web = tomllib.loads(files(__package__).joinpath("web.toml").read_text("utf-8"))
    parishes = [_parish(name, web["parishes"]) for name in web["parishes"]["names"]]
    found = []
    for values in web["site"]:
        listed = [parish.host for parish in parishes] if values.pop("lists_parishes", 0) else []
        pages = tuple(DemoPage(**page) for page in values.pop("page", ()))
        found.append(DemoSite(pages=pages, links=(*values.pop("links", ()), *listed), **values))
    return found + parishes


def seeds(date: str) -> list[str]:
    """The registry's list: every national name registered so far, whether or not it answers."""
    listed = [site for site in sites() if site.seed and site.since <= date]
    return [f"http://{host}/" for site in listed for host in (site.host, site.mirror) if host]


def _parish(name: str, texts: dict[str, Any]) -> DemoSite:
    rng = random.Random(name)
    ends = (*DATES[1:], _NEVER, _NEVER)
    pages: list[DemoPage] = []
    for index, date in enumerate(DATES):
        for title, text in rng.sample(texts["notices"], rng.randint(1, 3)):
            # Most notices are gone by the next crawl or the one after; a few stay for years.
            until = ends[min(index + int(rng.expovariate(0.7)), len(ends) - 1)]
            pages.append(
                DemoPage(
                    path=f"/aviso.php?id={len(pages) + 1}",
                    title=f"{title} ({date[:4]})",
                    text=text.format(place=name, year=date[:4]),
                    news=True,
                    since=date,
                    until=until,
                )
            )
    slug = name.lower().replace("ç", "c").replace(" ", "")
    return DemoSite(
        host=f"{rng.choice(('www.', 'www.', ''))}jf-{slug}.pt",
        name=name,
        category="Administração/Freguesias",
        motto=texts["motto"],
        text=texts["text"].format(place=name),
        pages=tuple(pages),
        links=("www.cm-portobrumoso.pt",),
        colour=rng.choice(("#2f5d50", "#6b3f23", "#34497a", "#70304a")),
        server=rng.choice(("Apache", "Apache", "nginx", "Microsoft-IIS/7.5")),
        redesigned=rng.choice(ends),
        until=rng.choice(ends[:-1]),
    )
