import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from archiver import Archive
from archiver.model.capture import Selection
from pipelines import map
from pipelines.map import job
from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.documents import pdf
from tests.support.jobs import executor
from tests.support.tools import ROOT, wait_until
from tests.support.warcs import Page, add_pages

HOME = Page(
    "http://a.pt/",
    "<title>Início</title><html lang=pt><p>duas palavras<script src=//cdn.b.com/s.js></script>",
    "20100101000000",
    headers={"Server": "Apache"},
)
PROGRAM = """
from __future__ import annotations
import dataclasses

@dataclasses.dataclass
class Seen:
    url: str
    year: str

def seen(capture):
    return Seen(capture.url, capture.timestamp[:4])

def raises_on_some(capture):
    print("looking")
    yield {"url": capture.url, "size": len(capture.body), "server": capture.headers["server"]}

def mixed(capture):
    yield {"url": capture.url, "nan": float("nan")}
    if capture.status == 404:
        yield {"late": 1.5}
        yield 7

def broken(capture):
    return capture.nothing
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("map") / "a", "pt", "a@example.org", {}) as archive:
        first = [
            HOME,
            Page("http://www.a.pt/ata", pdf("ata"), "20100101000001", mime="application/pdf"),
            Page("http://ba.pt/gone", "Not found", "20100101000002", status=404),
        ]
        add_pages(archive, "first", first)
        again = Page(HOME.url, timestamp="20150101000000", revisit_of=HOME, headers=HOME.headers)
        add_pages(archive, "second", [again])
        # As an editor on Windows saves it.
        (archive.root / "study.py").write_text(PROGRAM, "utf-8-sig", newline="\r\n")
        yield archive


def function_argument(archive, name):
    return f"{archive.root}/study.py:{name}"


def seen(archive, capture_filter):
    batches = map.map_captures(
        executor(archive),
        archive.settings.index,
        map.MapProgram.from_argument(function_argument(archive, "seen")),
        capture_filter,
    )
    return sorted(tuple(json.loads(line).values()) for batch in batches for line in batch.lines)


HOME_2010, HOME_2015 = ("http://a.pt/", "2010"), ("http://a.pt/", "2015")
ATA, GONE = ("http://www.a.pt/ata", "2010"), ("http://ba.pt/gone", "2010")


@pytest.mark.parametrize(
    ("capture_filter", "expected"),
    [
        (map.MapFilter(), [HOME_2010, HOME_2015, GONE, ATA]),
        (map.MapFilter(Selection(crawl="second")), [HOME_2015]),
        (
            map.MapFilter(Selection.typed("a.pt", match="domain", until="2010")),
            [HOME_2010, ATA],
        ),
        (map.MapFilter(types=("pdf",)), [ATA]),
        (map.MapFilter(types=("text/*",), status=404), [GONE]),
    ],
)
@pytest.mark.parametrize("range_bytes", [300, 10**6])
def test_each_selected_capture_is_seen_once(
    archive, capture_filter, expected, range_bytes, monkeypatch
):
    monkeypatch.setattr(job, "_RANGE_BYTES", range_bytes)
    assert seen(archive, capture_filter) == expected


def test_a_capture_that_raises_does_not_end_the_job(archive):
    result = run(archive, "map", function_argument(archive, "raises_on_some"))
    assert result.rows == [{"url": HOME.url, "size": len(HOME.payload), "server": "Apache"}] * 2
    assert "http://ba.pt/gone: KeyError: 'server' (study.py, line 15)" in result.err
    assert "2 results from 4 captures. The function raised on 2." in result.err


def test_results_of_different_shapes_make_one_parquet_table(archive, tmp_path):
    run(
        archive,
        "map",
        function_argument(archive, "mixed"),
        "--site",
        "ba.pt",
        "-o",
        tmp_path / "it's [1].parquet",
    )
    assert pq.ParquetFile(tmp_path / "it's [1].parquet").read().to_pylist() == [
        {"url": "http://ba.pt/gone", "nan": None, "late": None, "value": None},
        {"url": None, "nan": None, "late": 1.5, "value": None},
        {"url": None, "nan": None, "late": None, "value": 7},
    ]
    assert len(list(tmp_path.iterdir())) == 1


def test_the_examples(archive, tmp_path):
    output = tmp_path / "words.jsonl"
    options = ("--type", "html", "--status", "200", "--crawl", "second")
    run(archive, "map", "examples/word_counts.py:word_counts", *options, "-o", output, cwd=ROOT)
    assert json.loads(output.read_text()) == {
        "url": HOME.url,
        "timestamp": "20150101000000",
        "title": "Início",
        "language": "pt",
        "words": 2,
    }
    result = run(archive, "map", "examples/third_parties.py:third_parties", *options, cwd=ROOT)
    assert result.rows == [{"site": "a.pt", "year": 2015, "third_party": "b.com"}]


def test_a_function_that_always_raises_fails_and_leaves_an_earlier_file_alone(archive, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("earlier")
    result = run(archive, "map", function_argument(archive, "broken"), "-o", output, status=1)
    assert "no attribute 'nothing'" in result.err
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("def f(c): pass", "", "names no function"),
        ("def f(c): pass", ":g", "has no function g. It has: f"),
        ("def f(a, b): pass", ":f", "must take one argument"),
        ("def f(c) pass", ":f", "SyntaxError.*line 1"),
        ("\nimport nowhere", ":f", "No module named 'nowhere'.*line 2"),
    ],
)
def test_a_mistake_in_the_program_is_named(tmp_path, source, name, message):
    (tmp_path / "p.py").write_text(source)
    with pytest.raises(Exception, match=message):
        map.MapProgram.from_argument(f"{tmp_path}/p.py{name}")


@pytest.mark.slow
def test_dask_workers_need_no_copy_of_the_program(archive, tmp_path):
    path = tmp_path / "gone.py"
    path.write_text("def text(capture): return {'text': capture.text}")
    program = map.MapProgram.from_argument(f"{path}:text")
    path.unlink()
    with Cluster(workers=1) as cluster:
        remote = type(archive).open(archive.root, {"compute.scheduler": cluster.address})
        batches = list(
            map.map_captures(
                executor(remote), remote.settings.index, program, map.MapFilter(status=200)
            )
        )
    texts = sorted(json.loads(line)["text"] for batch in batches for line in batch.lines)
    assert texts == ["ata", "duas palavras", "duas palavras"]


@pytest.mark.slow
def test_a_scheduler_that_is_lost_ends_the_job_with_one_message(archive, tmp_path):
    program, mark = tmp_path / "slow.py", tmp_path / "started"
    program.write_text(f"import time\ndef wait(_): open({str(mark)!r}, 'w'); time.sleep(600)")
    with Cluster(workers=1) as cluster, ThreadPoolExecutor() as pool:
        remote = f"--set=compute.scheduler={cluster.address}"
        running = pool.submit(run, archive, remote, "map", f"{program}:wait", status=1)
        wait_until(mark.exists)
        cluster.scheduler.kill()
        assert f"{cluster.address} was lost" in running.result().err
