"""`archiver why`."""

from typing import Annotated

import typer

from archiver.cli.context import AsJson, CrawlFilter, open_archive
from archiver.cli.output import counted, plain, print_json, say, suggestion
from archiver.model import dates
from archiver.model.userinfo import mask_passwords
from spiders.worker import explain
from spiders.worker.explain import UrlExplanation


def why(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="The address, with or without http://.")],
    crawl: CrawlFilter = None,
    as_json: AsJson = False,
) -> None:
    """Say what each crawl did with a URL, which rule decided, and which links led to it."""
    archive = open_archive(context)
    if crawl is not None:
        archive.storage.crawl(crawl)
    verdicts = [each for each in explain.why(archive, url) if crawl in (None, each.crawl)]
    for verdict in verdicts:
        if as_json:
            print_json(verdict)
        else:
            print("\n".join(map(plain, _lines(verdict))))
    if not verdicts:
        url = mask_passwords(url)
        who = f"The crawl {crawl} has not" if crawl else "No crawl has"
        say(plain(f"{who} met {url}: it was no seed, and no page that was kept links to it."))
        say(plain(f"To archive it: {suggestion(archive, 'crawl', url, '--scope', 'folder')}"))


def _lines(verdict: UrlExplanation) -> list[str]:
    facts = (
        verdict.timestamp and dates.readable(verdict.timestamp),
        verdict.status and f"status {verdict.status}",
        verdict.language and f"language {verdict.language}",
        verdict.requests > 1 and counted(verdict.requests, "request"),
        verdict.notes,
    )
    lines = [f"{verdict.crawl}: {verdict.outcome} ({verdict.reason})  {verdict.url}"]
    lines += [
        f"  {text}"
        for text in (verdict.explanation, "; ".join(str(fact) for fact in facts if fact))
        if text
    ]
    return lines + [f"  {'  ->' if n else 'from'} {url}" for n, url in enumerate(verdict.chain)]
