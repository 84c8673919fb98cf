import gzip
import subprocess

import pytest

from archiver.urls import site
from tests.support.cli import run
from tests.support.serving import get
from tests.support.tools import free_port, listens, program, wait_until

pytestmark = pytest.mark.slow


def test_it_keeps_the_national_web_and_leaves_foreign_sites_out(demo):
    foreign = {
        (site(capture.url), capture.scope)
        for capture in demo.captures()
        if not site(capture.url).endswith(".pt") and capture.scope != "support"
    }
    assert {host for host, scope in foreign if scope == "linked"} == {"www.caminhosdoluar.com"}
    assert {host for host, _ in foreign} == {"www.caminhosdoluar.com", "static.brumacdn.net"}


def test_it_has_history(demo):
    assert b"2012" in demo.get("www.diariodasgarcas.pt", at="2012")
    assert "O comboio regressa" in demo.get("www.diariodasgarcas.pt").decode()
    assert {c.timestamp[:4] for c in demo.captures("www.festivaldabruma.pt")} == {"2012", "2013"}
    assert demo.search("castanheiros", until="2015") == []
    assert demo.search("castanheiros")[0].url.endswith("incendio-na-serra.html")


def test_the_site_that_a_script_builds_is_captured_and_replays(demo):
    program("chromium")
    host = "www.observatoriodoluar.pt"
    assert b"cor de cobre" in demo.get(f"{host}/api/eclipse")
    arguments = "-s", "crawl.browser_sandbox=false", "qa", "--crawl=2022-03", f"--site={host}"
    (result,) = run(demo, *arguments, "--json").rows
    assert (result["missing"], result["text_match"]) == ([], 1)
    assert result["sample"][0]["rendered"]


def test_its_files_record_the_simulated_clock(demo):
    files = list(demo.root.glob("store/warcs/**/*.warc.gz"))
    assert len(files) == 7
    assert all(b"simulated" in gzip.decompress(file.read_bytes())[:3000] for file in files)


def test_run_again_it_serves_with_its_reports(demo):
    port = free_port()
    ports = [f"--port={port}", f"--replay-port={free_port()}"]
    with subprocess.Popen(demo.command("demo", str(demo.root), *ports)) as server:
        try:
            wait_until(lambda: listens(port), "the demo")
            assert "Porto Brumoso" in get(f"http://127.0.0.1:{port}/search?q=eleicoes").text
            collection = get(f"http://127.0.0.1:{port}/collections/autarquicas-2013").text
            assert "Eleições autárquicas têm cinco listas" in collection
            assert "persistence" in get(f"http://127.0.0.1:{port}/reports").text
        finally:
            server.terminate()
    assert len(demo.storage.crawls()) == 7


def test_it_will_not_touch_a_real_archive(archive):
    assert "real archive" in run(None, "demo", archive.root, status=1).err
    assert archive.storage.crawls() == []
