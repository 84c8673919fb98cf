"""The manual's links lead somewhere, and its tutorial and Python example run as written."""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.support.crawling import PORTUGUESE
from tests.support.tools import ROOT, free_port, listens, wait_until

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []


def test_every_file_that_the_manual_names_exists():
    folders = "archiver|spiders|pipelines|replay|tests|benchmarks"
    named = re.compile(rf"`((?:{folders})/[\w/]+(?:\.py)?)`")
    paths = {path for page in PAGES for path in named.findall(page.read_text())}
    assert [path for path in paths if not (ROOT / path).exists()] == []


def defined_classes():
    packages = ("archiver", "spiders", "pipelines", "replay", "reports")
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    return Counter(n for file in files for n in re.findall(r"^class (\w+)", file.read_text(), re.M))


def test_each_class_name_is_defined_once():
    assert [name for name, count in defined_classes().items() if count > 1] == []


def test_every_class_that_the_architecture_page_names_exists():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    named = set(re.findall(r"`([A-Z][a-z]\w+)`", page))
    assert named - defined_classes().keys() == {"Request"}  # Scrapy's


@pytest.mark.slow
def test_the_python_example_runs(demo, tmp_path):
    (tmp_path / "demo-archive").symlink_to(demo.root)
    (example,) = code_blocks("reference/python.md", "python")
    output = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)
    assert "diariodasgarcas.pt" in output
    assert "('pt', " in output


@pytest.mark.slow
def test_the_tutorial_runs(web, tmp_path):
    home = f'<title>Biblioteca</title>{PORTUGUESE}<a href="/horario">Horário</a>'
    web.page("https://www.example.pt/", home)
    web.page("https://www.example.pt/horario", "<title>Horário</title>Das nove às dezoito.")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ARCHIVER_CRAWL__PROXY": web.proxy,
        "ARCHIVER_CRAWL__MIN_DELAY": "0",
    }
    folder, outputs = tmp_path, {}
    for line in "".join(code_blocks("tutorial.md", "sh")).splitlines():
        program, command, *_ = shlex.split(line)
        if program == "cd":
            folder /= command
        elif command == "serve":
            outputs[command] = search_and_replay(line, folder, environment)
        else:
            options = {"cwd": folder, "env": environment, "text": True}
            outputs[command] = subprocess.check_output(line, shell=True, **options)

    assert "https://www.example.pt/horario" in outputs["captures"]
    assert (folder / "home.html").read_text() == home
    assert "captured" in outputs["why"]
    assert "https://www.example.pt/" in outputs["search"]
    assert "A biblioteca municipal" in outputs["serve"]
    assert "first" in outputs["status"] and "second" in outputs["status"]
    assert "<svg" in (folder / "web.html").read_text()


def search_and_replay(line, folder, environment):
    """The page that the portal's first hit leads to, without its banner."""
    port, replay_port = free_port(), free_port()
    command = f"exec {line} --port {port} --replay-port {replay_port}"
    with subprocess.Popen(command, shell=True, cwd=folder, env=environment) as server:
        try:
            wait_until(lambda: listens(port))
            results = urlopen(f"http://127.0.0.1:{port}/search?q=biblioteca").read().decode()
            timestamp, url = re.search(r'/web/(\d{14})/([^"]+)"', results).groups()
            page = urlopen(f"http://127.0.0.1:{replay_port}/web/{timestamp}mp_/{url}")
            return page.read().decode()
        finally:
            server.terminate()
