"""The example project's components, added through settings alone."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.crawled import links
from tests.support.crawling import kept, refused

EXAMPLE = Path(__file__).parents[3] / "examples/scrapy_extension"
SITES = [f"http://s{number}.pt" for number in range(6)]


def by_scrapy(archive):
    shutil.copytree(EXAMPLE, archive.root, dirs_exist_ok=True)
    command = [sys.executable, "-m", "scrapy", "crawl", "national", "-a", "seeds=../seeds.txt"]
    return command, archive.root, {}


def by_scrapy_cfg(archive):
    shutil.copytree(EXAMPLE, archive.root, dirs_exist_ok=True)
    return archive.command("crawl", "seeds.txt", "--no-index"), archive.root.parent, {}


def by_environment_with_workers(archive):
    shutil.copytree(EXAMPLE / "library", archive.root / "library")
    command = archive.command("crawl", "seeds.txt", "--no-index", "--workers=2")
    return command, archive.root.parent, {"SCRAPY_SETTINGS_MODULE": "library.settings"}


@pytest.mark.slow
@pytest.mark.parametrize("start", [by_scrapy, by_scrapy_cfg, by_environment_with_workers])
def test_each_kind_of_component_runs(make_archive, web, start):
    home = f"<title>Início</title><p data-story=/story>{links('/cart', '/film')}"
    for site in SITES:
        packed = gzip.compress(home.encode())
        web.page(f"{site}/", packed, headers={"Content-Encoding": "gzip"})
        web.page(f"{site}/story", "<title>Conto</title>")
        web.page(f"{site}/film", b"frames", type="video/mp4")
    # Slow enough for a second worker to join.
    archive = make_archive({"crawl.min_delay": 1 if start is by_environment_with_workers else 0})
    (archive.root.parent / "seeds.txt").write_text("\n".join(SITES))
    command, folder, environment = start(archive)
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True)

    assert done.returncode == 0, done.stderr.decode()
    assert b"Traceback" not in done.stderr
    titles = {f"{s}/": "Início" for s in SITES} | {f"{s}/story": "Conto" for s in SITES}
    assert kept(archive).keys() == titles.keys()
    assert refused(archive) == {s + path: "dropped" for s in SITES for path in ("/cart", "/film")}
    assert {request.headers["from"] for request in web.log} == {"web@library.example"}
    assert not any(url.endswith("/cart") for url in web.asked)
    lines = map(json.loads, (folder / "titles.jsonl").read_text().splitlines())
    assert {line["url"]: line["title"] for line in lines} == titles
