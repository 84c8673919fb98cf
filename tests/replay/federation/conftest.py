"""Our portal, beside a second archiver, a stock pywb, and an archive that answers badly."""

import subprocess
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.tools import free_port, listens, peer, wait_until
from tests.support.warcs import Page, add_pages, write_warc


def page(url, year, times=1):
    text = "A ponte velha. " * times + "O rio passa na vila. " * (9 - times)
    body = f'<html lang="pt"><title>Notícias de {url}</title><p>{text}'
    return Page(f"http://{url}", body, f"{year}0305090000")


class ScriptedArchive(ThreadingHTTPServer):
    """Answers each request with `reply(handler)`, and keeps its path and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ScriptedHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.reply = [], None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()


class ScriptedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        with suppress(OSError):
            self.server.reply(self)

    def send(self, body=b"", status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("pywb"), free_port()
    held = [page("jornal.pt/", 2001), page("antigo.pt/a?b=1&c=%20", 2002)]
    warc = write_warc(home / "old.warc.gz", held)
    for arguments in (["init", "web"], ["add", "web", warc]):
        subprocess.run([peer("wb-manager"), *arguments], cwd=home, check=True)
    with ExitStack() as stack:
        enter = stack.enter_context
        pywb = enter(
            subprocess.Popen([peer("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=home)
        )
        stack.callback(pywb.kill)
        scripted = enter(ScriptedArchive())
        ours, theirs = (
            Served(enter(Archive.create(tmp_path_factory.mktemp(name), "pt", "t@example.org")))
            for name in ("ours", "theirs")
        )
        own = [page("nosso.pt/", 2010, 8), page("jornal.pt/", 2010, 4)]
        add_pages(ours.archive, "own", own, index=True)
        other = [page("deles.pt/", 2015, 8), page("www.jornal.pt/", 2015, 4)]
        other += [page("jornal.pt/", 2005, 0), page("apagado.pt/", 2015)]
        other += [Page("http://espelho.pt/", own[0].body, "20150305090000")]
        add_pages(theirs.archive, "other", other, index=True)

        def entry(origin):
            timemap = origin + "/aggregate/timemap/link/{url}"
            return {"timemap": timemap, "textsearch": f"{origin}/textsearch"}

        named = {
            "Vizinho": entry(theirs.portal),
            "pywb": {"timemap": f"http://127.0.0.1:{port}/web/timemap/link/{{url}}"},
            "Terceiro é": entry(scripted.origin),
        }
        for name, addresses in named.items():
            for service, address in addresses.items():
                ours.settings[f"federation.archives.{name}.{service}"] = address
        ours.settings |= {"federation.timeout": 5, "serve.threads": 8}
        ours.settings["portal.other_archives.Outro"] = "https://outro.example/{timestamp}/{url}"
        # Each names the other's aggregate.
        theirs.settings["federation.archives.Nosso.timemap"] = entry(ours.portal)["timemap"]
        enter(ours), enter(theirs)
        wait_until(lambda: listens(port), "pywb")
        # A first answer takes longest, and must not count against the timeout.
        assert theirs.get("/textsearch", q="ponte").status == 200
        assert ours.get(f"http://127.0.0.1:{port}/web/timemap/link/http://jornal.pt/").status == 200
        yield SimpleNamespace(
            ours=ours,
            theirs=theirs,
            pywb=pywb,
            scripted=scripted,
            page=page,
            pywb_origin=f"http://127.0.0.1:{port}",
        )


@pytest.fixture
def scripted(archives):
    """The third archive, which holds nothing until a test gives it a reply."""
    archives.scripted.requests.clear()
    archives.scripted.reply = lambda handler: handler.send(status=404)
    return archives.scripted


@pytest.fixture
def ask(archives, scripted):
    return lambda path, **query: archives.ours.get(path, {"Accept-Language": "en"}, **query)
