"""Builds the demo archive with the same commands that an operator runs."""

import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from archiver.archive import Archive
from archiver.demo import proxy, rendering, world
from archiver.errors import ArchiverError
from archiver.model.crawl import CrawlState
from archiver.settings.command import ArchiveCommand
from archiver.settings.loading import FILE_NAME
from archiver.storage import categories

_SETTINGS = {
    "archive.contact": "demo@archiver.invalid",
    # Nothing listens there, so a later crawl of these invented names cannot reach real ones.
    "crawl.proxy": "http://127.0.0.1:9",
    "crawl.min_delay": 0,
    "crawl.delay_factor": 0,
    "crawl.retries": 0,
    "portal.notice": {
        "pt": "Demonstração: esta web e as suas datas são inventadas.",
        "en": "Demonstration: this web and its dates are invented.",
    },
}
_REPORTS = ("web", "persistence", "crawl")
_COLLECTION, _ELECTION_DAY = "autarquicas-2013", "2013-09-29"
_COLLECTION_OPTIONS = (
    "http://www.eleicoesnovale.gov.pt",
    "http://www.cm-portobrumoso.pt",
    "http://www.diariodasgarcas.pt/noticias/2013/eleicoes-autarquicas.html",
    "--series=autarquicas",
    "--title=Eleições autárquicas de 2013",
    "--description=Os sítios oficiais e as notícias das eleições em Porto Brumoso, tal como "
    "estavam no dia da votação.",
    "--subject=Eleições",
    "--subject=Poder local",
    "--coverage=Porto Brumoso, setembro de 2013",
    "--rights=As páginas pertencem aos seus autores.",
)
_FINISHED = "demo-finished"


def build(folder: Path, overrides: Mapping[str, Any], log_step: Callable[[str], None]) -> Archive:
    """Make the demo in `folder`, or finish one that was begun there."""
    if not (folder / FILE_NAME).exists():
        Archive.create(folder, "pt", str(_SETTINGS["archive.contact"]), _SETTINGS)
    archive = Archive.open(folder, overrides)
    if archive.settings.archive.contact != _SETTINGS["archive.contact"]:
        raise ArchiverError(
            f"{folder} holds a real archive, which the demo will not touch. Name another folder."
        )
    if (folder / _FINISHED).exists():
        return archive
    done = {crawl.name for crawl in archive.storage.crawls() if crawl.state is CrawlState.COMPLETE}
    for date in world.DATES:
        if date[:7] not in done:
            _crawl(archive, date, *world.seeds(date), "--crawl", date[:7])
            captures = list(archive.captures(crawl=date[:7]))
            repeats = sum(capture.revisit for capture in captures)
            log_step(f"Crawled {date}: {len(captures)} captures, {repeats} of them duplicates.")
    log_step(_about_scripted_site(archive))
    if _ELECTION_DAY not in done:
        _run(archive.command, "collections", "add", _COLLECTION, *_COLLECTION_OPTIONS)
        _crawl(archive, _ELECTION_DAY, "--collection", _COLLECTION, "--crawl", _ELECTION_DAY)
    _run(archive.command, "collections", "publish", _COLLECTION)
    log_step(f"Crawled and published the collection {_COLLECTION}.")
    log_step("Indexing, and writing the reports.")
    categorized = [(site.category, site.host) for site in world.sites() if site.category]
    categories.save(archive.storage, categories.Categories().adding(categorized))
    _run(archive.command, "index")
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda report: _run(archive.command, "report", report, "--publish"), _REPORTS)
        )
    (folder / _FINISHED).touch()
    return archive


def _about_scripted_site(archive: Archive) -> str:
    host, view = next(site.host for site in world.sites() if site.scripted), archive.unrestricted
    if view.rendered_text(view.find(host)):
        return f"A script builds {host}, so it was captured in a browser."
    return f"A script builds {host}, so it is empty: capturing it takes Chromium."


def _crawl(archive: Archive, date: str, *arguments: str) -> None:
    with proxy.serving(rendering.render(date)) as address:
        overrides = {"crawl.proxy": address, "crawl.simulated_date": f"{date}T09:00"}
        # The browser runs no script but the demo's own, and its sandbox cannot start as root.
        trusting = {"crawl.browser_sandbox": False}
        command = ArchiveCommand(archive.root, trusting | archive.overrides | overrides)
        _run(command, "crawl", *arguments, "--no-index")


def _run(command: ArchiveCommand, *arguments: str) -> None:
    done = subprocess.run(command(*arguments), capture_output=True, text=True)
    if done.returncode:
        raise ArchiverError(f"The demo's `archiver {arguments[0]}` failed:\n{done.stderr.strip()}")
