"""Every file of the invented web on one date, by URL."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from jinja2 import Template

from archiver.demo import pictures, world
from archiver.demo.world import DemoPage, DemoSite

#: A picture on a foreign host, which the crawl keeps only because pages need it.
_BADGE = "http://static.brumacdn.net/selo.svg"
_NOTICES = {
    "pt": "Este sítio foi inventado para uma demonstração.",
    "es": "Este sitio fue inventado para una demostración.",
    "en": "This site was invented for a demonstration.",
}
_SVG, _JSON = "image/svg+xml", "application/json"


@dataclass(frozen=True)
class DemoFile:
    """One response of the invented web."""

    type: str
    body: str | bytes
    server: str = "nginx"


def render(date: str) -> dict[str, DemoFile]:
    sites = {site.host: site for site in world.sites() if site.since <= date}
    web = {_BADGE: DemoFile(_SVG, pictures.BADGE)}
    for site in sites.values():
        if date < site.until:
            for path, media_type, body in _files(site, date, sites):
                for host in filter(None, (site.host, site.mirror)):
                    web[f"http://{host}{path}"] = DemoFile(media_type, body, site.server)
    return web


def _files(
    site: DemoSite, date: str, sites: Mapping[str, DemoSite]
) -> Iterator[tuple[str, str, str | bytes]]:
    yield "/robots.txt", "text/plain", "User-agent: *\nDisallow: /privado/\n"
    style = _template("style.css").render(colour=site.colour, modern=date >= site.redesigned)
    yield "/estilo.css", "text/css", style
    pages = site.pages_on(date)
    if site.scripted:
        yield from _scripted_files(site, pages)
        return
    for page in pages:
        is_home = page.path == "/"
        language = page.language or site.language
        picture = _picture_path(page)
        # Links outlive their targets, as they do on the real web.
        links = [sites[host] for host in site.links if host in sites]
        html = _template("page.html").render(
            site=site,
            page=page,
            language=language,
            picture=picture,
            menu=[other for other in pages[1:] if not other.news],
            news=[other for other in reversed(pages) if other.news and is_home],
            links=links if is_home else [],
            badge=_BADGE,
            notice=_NOTICES[language],
        )
        yield page.path, "text/html; charset=utf-8", html
        if page.photo:
            yield picture, "image/jpeg", pictures.photograph(page.photo, 1260 if page.news else 720)
        else:
            yield picture, _SVG, pictures.landscape(site.host + picture, site.colour)


def _scripted_files(site: DemoSite, pages: list[DemoPage]) -> Iterator[tuple[str, str, str]]:
    shell = _template("app.html").render(site=site, notice=_NOTICES[site.language])
    yield "/", "text/html; charset=utf-8", shell
    yield "/app.js", "text/javascript; charset=utf-8", _source("app.js")
    menu = [{"href": f"#{page.path}", "title": page.title} for page in pages[1:]]
    yield "/api/menu", _JSON, json.dumps(menu)
    for page in pages:
        picture = _picture_path(page)
        content = {"title": page.title, "text": page.text, "picture": picture}
        yield f"/api/{page.path[1:] or 'inicio'}", _JSON, json.dumps(content)
        yield picture, _SVG, pictures.landscape(site.host + picture, site.colour)


def _picture_path(page: DemoPage) -> str:
    name = "/" if page.path.startswith("/aviso") else page.path
    return f"/imagens/{zlib.crc32(name.encode()):08x}.{'jpg' if page.photo else 'svg'}"


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


@cache
def _template(name: str) -> Template:
    template: Template = Template(_source(name), autoescape=name.endswith(".html"))
    return template
