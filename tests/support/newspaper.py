"""A newspaper that has given the library an account, and a search for its secrets in an archive."""

import base64
import gzip
import io
import itertools
import zipfile
import zlib
from contextlib import suppress
from urllib.parse import parse_qs, quote, urlsplit

import pyarrow.parquet

from tests.support.crawled import links
from tests.support.web import response

USER, PASSWORD, API_KEY = "biblioteca-nacional", "pa55 w/ord-ç", "key-0f3a9c77e1"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
TOKEN = "t0ken-5e55i0n-"
SECRETS = (PASSWORD, quote(PASSWORD, safe=""), "pa55", API_KEY, BASIC, TOKEN)
ARTICLES = [f"/artigo/{number}" for number in range(4)]

_FORM = """<input name=q placeholder=Pesquisar><form method=post action="%s">
<input type=hidden name=csrf value=c5rf><input name=who><input type=password name=secret
 onchange="new Image().src = 'https://tracker.pt/?' + this.value"><button>Entrar</button></form>"""


class Newspaper:
    """Serves articles for a session cookie or for HTTP Basic, and else redirects to its form."""

    def __init__(self, web, origin="https://jornal.pt"):
        self.origin, self.sessions, self.posts_to = origin, {TOKEN + "0"}, "/entrar"
        #: The session is ended before this path is served, once.
        self.expires_at = None
        self.sign_ins = 0
        self._numbers = itertools.count(1)
        web.site(origin, self.answer)
        web.site("https://tracker.pt", response(b"GIF89a", type="image/gif"))

    @property
    def articles(self):
        return {self.origin + path for path in ARTICLES}

    def answer(self, request):
        path = urlsplit(request.url).path
        if path == self.expires_at:
            self.sessions, self.expires_at = set(), None
        cookies = dict(x.split("=", 1) for x in request.headers.get("cookie", "").split("; ") if x)
        session = cookies.get("sessao")
        is_known = session in self.sessions or BASIC in request.headers.get("authorization", "")
        if path == "/entrar":
            return self._sign_in(request)
        if path == "/sair":
            self.sessions.clear()
        if path == "/":
            return response("Primeira página" + links(*ARTICLES, "/sair", "/fora", "/conta"))
        if path == "/fora":
            return response(status=302, headers={"Location": "https://tracker.pt/fora"})
        if path not in (*ARTICLES, "/conta"):
            return response(status=404)
        if not is_known:
            return response(status=302, headers={"Location": f"/entrar?de={path}"})
        if path == "/conta":
            said = f"<a href='https://tracker.pt/?s={session}'>{request.raw.decode()}</a>"
            return response(gzip.compress(said.encode()), headers={"Content-Encoding": "gzip"})
        if request.headers.get("if-none-match"):
            return response(status=304)
        # Each article renews the session, so an old cookie is of no use.
        self.sessions.discard(session)
        body = f"<title>Artigo</title><p>Exclusivo {path}<img src=https://tracker.pt/p.gif>"
        return response(body, headers={"Set-Cookie": self._new_session(), "ETag": '"1"'})

    def _sign_in(self, request):
        if request.method == "POST":
            self.sign_ins += 1
            given = {name: values[0] for name, values in parse_qs(request.body.decode()).items()}
            if given == {"csrf": "c5rf", "who": USER, "secret": PASSWORD}:
                headers = {"Location": "/", "Set-Cookie": self._new_session()}
                return response(status=303, headers=headers)
        return response(_FORM % self.posts_to)

    def _new_session(self):
        self.sessions.add(token := f"{TOKEN}{next(self._numbers)}")
        return f"sessao={token}; Path=/; HttpOnly"


def cookies_txt(expires=0):
    return (
        "# Netscape HTTP Cookie File\n"
        f"#HttpOnly_jornal.pt\tFALSE\t/\tTRUE\t{expires}\tsessao\t{TOKEN}0\n"
        f".banco.pt\tTRUE\t/\tTRUE\t0\tconta\t{TOKEN}of-another-site\n"
    )


def unpacked(raw):
    """The bytes, and all that they decompress to, at any depth."""
    yield raw
    if raw.startswith(b"PAR1"):
        yield repr(pyarrow.parquet.read_table(io.BytesIO(raw)).to_pylist()).encode()
    elif raw.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    else:
        start = 0
        while (start := raw.find(b"\x1f\x8b\x08", start)) >= 0:
            reader = zlib.decompressobj(31)
            with suppress(zlib.error):
                yield from unpacked(reader.decompress(raw[start:]))
            start += 1


def with_secrets(*folders):
    """The files that hold any of the secrets."""
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    return [
        path
        for path in files
        if any(x.encode() in data for data in unpacked(path.read_bytes()) for x in SECRETS)
    ]
