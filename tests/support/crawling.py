"""Crawls for the engine's own tests: in this process, which is quick, or in one to be killed."""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter

from warcio.archiveiterator import ArchiveIterator

from archiver.catalog import fetches, files, runs
from spiders.commands.console_output import run_and_report
from spiders.commands.crawl import plan_for
from spiders.scope.rules import ScopeType
from tests.support.crawled import links
from tests.support.tools import wait_until
from tests.support.web import response

PORTUGUESE = (
    "<p>A biblioteca municipal abre as suas portas todos os dias úteis, das nove às dezoito horas, "
    "e empresta livros, revistas e discos a todos os leitores que vivam ou trabalhem no concelho. "
    "As crianças têm uma sala só para elas, com histórias contadas ao sábado de manhã.</p>"
)
ENGLISH = (
    "<p>The town library opens its doors on every working day, from nine until six, and lends "
    "books, magazines and records to all readers who live or work in the district. The children "
    "have a room of their own, where stories are told on Saturday mornings.</p>"
)


def crawl(archive, *seeds, scope=None, after=None, seconds=None, **choices):
    """As `archiver crawl --no-index` does. Gives the crawl as it is afterwards."""
    extent = scope and ScopeType(scope)
    plan = plan_for(archive, list(seeds), after=after, extent=extent, **choices)
    return archive.storage.crawl(run_and_report(archive, plan, seconds=seconds, index=False).name)


def kept(archive, name=None):
    """The best reason for each URL captured, but for robots.txt."""
    order = ["support", "embed", "linked", "seed", "core"]
    found = sorted(archive.captures(crawl=name), key=lambda capture: order.index(capture.scope))
    return {c.url: str(c.scope) for c in found if not c.url.endswith("/robots.txt")}


def log(archive):
    with archive.storage.catalog.read() as connection:
        return [e for file in files.find(connection) for e in fetches.of_file(connection, file.id)]


def refused(archive):
    """The last reason for each URL that was never captured."""
    captured = {capture.url for capture in archive.captures()}
    return {entry.url: entry.reason for entry in log(archive) if entry.url not in captured}


def contents(archive):
    """Each capture as a reader gets it, counted."""
    view, found = archive.unrestricted, Counter()
    for capture in list(archive.captures()):
        with view.open(capture) as answer:
            found[capture.url, capture.status, capture.scope, b"".join(answer.body())] += 1
    return found


def records(archive):
    """The header of every stored record, once warcio has checked its digests."""
    headers = []
    for path in sorted((archive.root / "store/warcs").rglob("*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                record.content_stream().read()
                headers.append(record.rec_headers)
    return headers


def progress(archive, name):
    with archive.storage.catalog.read() as connection:
        known = [each for each in archive.storage.crawls() if each.name == name]
        return runs.progress(connection, known[0].uid) if known else None


def spooled(archive):
    return sorted((archive.root / "spool").glob("*.warc.gz"))


def country(web, sites, pages, seconds=0.0):
    """Sites that link to each other, share a logo and take `seconds` to answer. Gives a seed."""

    def answer(request):
        time.sleep(seconds)
        path = request.url.split("/", 3)[3]
        if path == "robots.txt":
            return response("User-agent: *\nDisallow: /private", type="text/plain")
        if path == "logo.png":
            return response(b"the same everywhere", type="image/png")
        here, page = int(request.host[1:-3]), int(path or 0)
        chance = random.Random(request.url)
        onward = [f"/{n}" for n in (2 * page + 1, 2 * page + 2) if n < pages]
        abroad = [f"http://s{n}.pt/" for n in ((here + 1) % sites, chance.randrange(sites))]
        return response(f"{request.url}<img src=/logo.png>{links(*onward, *abroad, '/private')}")

    for number in range(sites):
        web.site(f"http://s{number}.pt", answer)
    return "http://s0.pt/"


class Process:
    """A command running in the background. It is killed if a test leaves it running."""

    def __init__(self, archive, *arguments, **options):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        command = archive.command(*map(str, arguments))
        self.popen = subprocess.Popen(command, stderr=self._errors, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        self.kill()
        self._errors.close()

    @property
    def err(self):
        # Not by seeking, which would move the place where the process writes.
        descriptor = self._errors.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def until(self, condition):
        """Wait for something that this process should bring about."""

        def is_met():
            has_ended = self.popen.poll() is not None
            return condition() or (has_ended and "ended")

        assert wait_until(is_met) != "ended", self.err

    def send(self, number=signal.SIGINT):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def finish(self, status=0):
        assert self.popen.wait(240) == status, self.err
        assert "Traceback" not in self.err, self.err
        return self.err
