"""Invented pictures, and a small web that shows them."""

import io
import random

from PIL import Image, ImageDraw

from tests.support.searching import page, timestamp
from tests.support.warcs import Page


def drawn(seed, size=(400, 300)):
    """The same seed gives the same picture, at any size."""
    rng, picture = random.Random(seed), Image.new("RGB", (400, 300), "white")
    for _ in range(12):
        x, y, colour = rng.randrange(350), rng.randrange(250), tuple(rng.randbytes(3))
        ImageDraw.Draw(picture).ellipse((x - 60, y - 40, x + 90, y + 70), colour)
    return picture.resize(size)


def encoded(picture, kind="PNG", **options):
    output = io.BytesIO()
    picture.save(output, kind, **options)
    return output.getvalue()


def picture(url, body, when="2020", mime="image/png", **options):
    return Page(f"http://{url}", body, timestamp(when), mime=mime, **options)


def _described(text):
    exif = Image.Exif()
    exif[0x010E] = text.encode()
    return exif


BRIDGE = encoded(drawn("bridge", (1200, 900)), "JPEG", exif=_described("Fotografia de João Brás"))
MAP = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 500 200"><title>Concelhos</title>
<circle cx="250" cy="100" r="90" fill="teal"/><script>document.title = "ran"</script></svg>"""

PAGES = [
    page(
        "jornal.pt/obras",
        """<nav>Desporto</nav><p>O trânsito foi cortado na segunda-feira.</p>
        <figure><img src="/f/PonteVelha.jpg" alt="Arcos de granito" title="Vista da margem">
        <figcaption>Os operários &lt;b&gt; ao amanhecer</figcaption></figure>
        <h2>Cultura</h2><p>O teatro reabriu.</p>
        <img src="http://cdn.net/7" alt="Palco"><img src="/ponto.png" alt="Espaçador">""",
        title="Notícias do vale",
    ),
    page("blogue.pt/", '<img src="/copia.jpg" alt="A minha terra">', title="Diário"),
    page("loja.pt/postais", '<img data-src="/postal.webp" alt="Postal">', title="Loja"),
    page("oculto.pt/caso", '<img src="http://cdn.net/retrato.png" alt="Arguido">', title="Caso"),
    page("museu.pt/", '<img src="/peca.png" alt="Ânfora">', when="2012"),
    page("museu.pt/", '<img src="/peca.png" alt="Cântaro"><a href="m.svg">Planta</a>', when="2018"),
    page(
        "museu.pt/reservas",
        '<img src="/peca.png" alt="Reservado">',
        head='<meta name="robots" content="noindex">',
    ),
]
PICTURES = [
    picture("jornal.pt/f/PonteVelha.jpg", BRIDGE, mime="image/jpeg"),
    picture("blogue.pt/copia.jpg", BRIDGE, mime="text/plain"),
    picture("loja.pt/postal.webp", encoded(drawn("bridge", (200, 150)), "WEBP"), mime="image/webp"),
    picture("cdn.net/7", encoded(drawn("stage"), "GIF"), mime="image/gif"),
    picture("jornal.pt/ponto.png", encoded(drawn("dot", (1, 1)))),
    picture("cdn.net/retrato.png", encoded(drawn("portrait"))),
    picture("museu.pt/peca.png", encoded(drawn("jar")), "2012"),
    picture("museu.pt/peca.png", encoded(drawn("jar")), "2018"),
    picture("museu.pt/m.svg", MAP, "2018", mime="image/svg+xml"),
    picture("museu.pt/estragada.png", b"\x89PNG\r\n\x1a\n nothing more"),
]
