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
    every = explain.why(archive.storage, url, archive.settings.scope.exclude)
    explanations = [each for each in every if crawl in (None, each.crawl)]
    for explanation in explanations:
        if as_json:
            print_json(explanation)
        else:
            print("\n".join(map(plain, _lines(explanation))))
    if not explanations:
        url = mask_passwords(url)
        who = f"The crawl {crawl} has not" if crawl else "No crawl has"
        say(plain(f"{who} met {url}: it was no seed, and no page that was kept links to it."))
        say(plain(f"To archive it: {suggestion(archive, 'crawl', url, '--scope', 'folder')}"))


def _lines(explanation: UrlExplanation) -> list[str]:
    facts = (
        explanation.timestamp and dates.readable(explanation.timestamp),
        explanation.status and f"status {explanation.status}",
        explanation.language and f"language {explanation.language}",
        explanation.requests > 1 and counted(explanation.requests, "request"),
        explanation.notes,
    )
    lines = [
        f"{explanation.crawl}: {explanation.outcome} ({explanation.reason})  {explanation.url}"
    ]
    lines += [
        f"  {text}"
        for text in (explanation.explanation, "; ".join(str(fact) for fact in facts if fact))
        if text
    ]
    return lines + [f"  {'  ->' if n else 'from'} {url}" for n, url in enumerate(explanation.chain)]
