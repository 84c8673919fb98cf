"""The baseline for `archiver index`: a simple script on warcio, lxml, langdetect and FTS5.

Usage: python plain_indexer.py DATABASE WARC...
"""

import sqlite3
import sys
from pathlib import Path
from urllib.parse import urldefrag, urljoin

import langdetect
import lxml.html
from warcio import ArchiveIterator


def pages(paths):
    for path in paths:
        with Path(path).open("rb") as stream:
            for record in ArchiveIterator(stream):
                if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                    yield record.rec_headers["WARC-Target-URI"], record.content_stream().read()


def main(database, *paths):
    langdetect.DetectorFactory.seed = 0
    with sqlite3.connect(database) as db:
        db.execute("CREATE VIRTUAL TABLE pages USING fts5(url, language, title, text)")
        db.execute("CREATE TABLE links (source, target, anchor)")
        for url, body in pages(paths):
            tree = lxml.html.fromstring(body)
            for element in tree.xpath("//script | //style"):
                element.drop_tree()
            text = " ".join(tree.body.text_content().split())
            page = url, langdetect.detect(text), tree.findtext(".//title"), text
            db.execute("INSERT INTO pages VALUES (?, ?, ?, ?)", page)
            links = [
                (url, urldefrag(urljoin(url, a.get("href"))).url, a.text_content())
                for a in tree.xpath("//a[@href]")
            ]
            db.executemany("INSERT INTO links VALUES (?, ?, ?)", links)


if __name__ == "__main__":
    main(*sys.argv[1:])
