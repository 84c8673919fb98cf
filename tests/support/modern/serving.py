"""Serving the built sites, with their APIs, a CDN and a tile server."""

import json
import mimetypes
import re
from functools import partial
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.modern.build import PACKAGES, picture
from tests.support.modern.sites import SITES
from tests.support.web import response

_TYPES = {".md": "text/markdown", ".ts": "video/mp2t", ".mpd": "application/dash+xml"}
_NOT_FOUND = response("Not found", 404)
_RECIPES = {
    "sopas": "A açorda leva pão de véspera, alho pisado, coentros frescos, azeite novo e um ovo "
    "escalfado na água onde se cozeu o bacalhau, tudo servido bem quente numa malga de barro.",
    "doces": "A sericaia come-se com ameixas.",
}
_ROOMS = {
    "coches": "A berlinda da rainha tem talha dourada, vidros de Veneza e rodas mais altas "
    "do que um homem, e só saía à rua nos dias de grande festa.",
    "liteiras": "Duas mulas levavam a cadeirinha pelos caminhos estreitos.",
}
_LEAD = (
    "A transumância voltou a levar os rebanhos da planície para as pastagens altas, numa "
    "caminhada de cinco dias que juntou pastores, cães e muitos curiosos de várias aldeias."
)


def serve(web, built, sites=SITES):
    """Have `web` answer for the sites, which `build` has put under `built`."""
    for site in sites:
        web.site(site.home, partial(_answer, site.name, built / site.name))
    web.site("https://cdn.example.net", lambda request: _file(PACKAGES, urlsplit(request.url).path))
    web.site("https://tiles.example.net", _tile)


def _answer(name, root, request):
    url = urlsplit(request.url)
    query = {key: values[0] for key, values in parse_qs(url.query).items()}
    match name, url.path.split("/")[1:]:
        case _, ["lib", *path]:
            return _file(PACKAGES, "/".join(path))
        case "vue", ["mantas"]:
            return _file(root, "/")
        case "react", ["api", "recipe"] if query.get("name") in _RECIPES:
            recipe = json.dumps({"text": _RECIPES[query["name"]]})
            return response(f"{query.get('callback')}({recipe});", type="text/javascript")
        case "scroll", ["api", "news"] if re.fullmatch("[1-6]", query.get("page", "")):
            return _news(int(query["page"]))
        case "scroll", ["noticias", number] if re.fullmatch("[1-6]", number):
            return response(f"<title>Notícia {number}</title><p>Ouvem-se os chocalhos ao longe.")
        case "graphql", ["graphql"] if request.method == "POST":
            room = json.loads(request.body)["variables"]["id"]
            return _json({"data": {"room": {"text": _ROOMS[room], "picture": f"/img/{room}.png"}}})
    return _file(root, url.path)


def _news(number):
    item = {
        "text": _LEAD if number == 1 else f"O rebanho chegou à {number}.ª malhada.",
        "picture": f"/img/noticia-{number}.png",
        "link": f"/noticias/{number}",
        "next": number + 1 if number < 6 else None,
    }
    return _json(item)


def _tile(request):
    path = urlsplit(request.url).path
    is_tile = re.fullmatch(r"/3/[0-7]/[0-7]\.png", path)
    return response(picture(path), type="image/png") if is_tile else _NOT_FOUND


def _json(value):
    return response(json.dumps(value), type="application/json")


def _file(root, path):
    file = root / unquote(path).lstrip("/")
    file = file / "index.html" if file.is_dir() else file
    if not file.is_file():
        return _NOT_FOUND
    kind = _TYPES.get(file.suffix) or mimetypes.guess_type(file)[0] or "text/plain"
    return response(file.read_bytes(), type=kind)
