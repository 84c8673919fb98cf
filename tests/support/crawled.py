"""One real crawl of a test web, which several tests can then inspect."""

import io
from collections import defaultdict
from contextlib import redirect_stderr
from functools import cached_property

from warcio.archiveiterator import ArchiveIterator

from archiver import Archive
from archiver.catalog import fetches, files
from archiver.cli.root import app


def links(*urls):
    return "".join(f'<a href="{url}">ver</a>' for url in urls)


def invoke(archive, *arguments):
    """Run a command in this process, which is far quicker than `cli.run`. Gives its messages."""
    with redirect_stderr(io.StringIO()) as messages:
        status = app(["-C", str(archive.root), *map(str, arguments)], standalone_mode=False)
    assert not status, messages.getvalue()
    return messages.getvalue()


class Crawled:
    """Runs `archiver crawl` in a new archive. It reaches only `web`, unless settings differ."""

    def __init__(self, folder, web, *arguments, settings=None):
        quick = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        quick["crawl.browser"] = "never"
        self.web = web
        self.archive = Archive.create(folder, "pt", "tests@example.org", quick | (settings or {}))
        self.messages = invoke(self.archive, "crawl", "--no-index", *arguments)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        self.archive.close()

    def asked(self, host):
        """The paths that a site's own log shows, in order."""
        return ["/" + r.url.split("/", 3)[3] for r in self.web.log if r.host == host]

    @cached_property
    def captures(self):
        """The last capture of each URL."""
        return {capture.url: capture for capture in self.archive.captures()}

    @cached_property
    def log(self):
        """The crawl's own entries for each URL."""
        entries = defaultdict(list)
        with self.archive.storage.catalog.read() as connection:
            for file in files.find(connection):
                for entry in fetches.of_file(connection, file.id):
                    entries[entry.url].append(entry)
        return dict(entries)

    def warcs(self):
        return sorted((self.archive.root / "store/warcs").rglob("*.warc.gz"))

    def record(self, url):
        """The WARC header and the whole block of a URL's capture, as warcio reads them."""
        capture = self.captures[url]
        with (self.archive.root / "store" / capture.file).open("rb") as file:
            file.seek(capture.offset)
            record = next(ArchiveIterator(file, no_record_parse=True))
            return record.rec_headers, record.raw_stream.read()
