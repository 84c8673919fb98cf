"""A small election web, and commands run in this process, which is quick."""

import io
from contextlib import redirect_stderr, redirect_stdout

from archiver.cli.root import app
from archiver.errors import ArchiverError
from tests.support.cli import Result

PARTY, ARTICLE = "http://partido.pt/", "http://jornal.pt/debate.html"


def serve_election(web):
    web.page(PARTY, '<title>Partido do Vale</title>O voto conta. <a href="/programa">Programa</a>')
    web.page(f"{PARTY}programa", "<title>Programa</title>O voto pela ponte nova.")
    web.page(ARTICLE, '<title>O debate</title>O voto dos indecisos. <a href="/bola">Bola</a>')
    web.page("http://jornal.pt/bola", "<title>Bola</title>O voto no melhor jogador.")


def call(archive, *arguments, status=0):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            app(["-C", str(archive.root), *map(str, arguments)], prog_name="archiver")
        except SystemExit as ending:
            code = ending.code or 0
        except ArchiverError as error:
            code = error.exit_status
            err.write(str(error))
    assert code == status, err.getvalue()
    return Result(code, out.getvalue().encode(), err.getvalue())
