import re
import subprocess
import sys

import pytest

from archiver.cli.root import COMMANDS, load_command
from tests.support.cli import run
from tests.support.tools import ROOT, free_port
from tests.support.warcs import Page, add_pages


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_is_in_the_manual(name):
    assert load_command(name).help
    assert re.search(rf"`{name}\b", (ROOT / "docs/reference/commands.md").read_text())


def test_a_missing_archive_says_how_to_make_one(tmp_path):
    assert "archiver init" in run(None, "captures", cwd=tmp_path, status=1).err


def test_a_wrong_setting_is_wrong_usage(archive):
    assert "crawl.max_depth" in run(archive, "-s", "crawl.max_dept=3", "captures", status=2).err


def test_an_unreachable_store_is_named_before_anything_is_fetched(archive, web):
    store = f"store.url=s3://pt-web/x?endpoint=http://127.0.0.1:{free_port()}"
    assert "s3://pt-web/x" in run(archive, "-s", store, "crawl", "http://a.pt/", status=1).err
    assert web.asked == []


def test_a_newer_store_is_refused(archive):
    add_pages(archive, "first", [Page("http://a.pt/", "olá", "20200101000000")])
    (archive.root / "store/format.json").write_text('{"format": 99}')
    assert "Upgrade archiver" in run(archive, "captures", status=1).err


def test_get_gives_the_nearest_body_and_loads_no_framework(archive):
    pages = [Page("http://a.pt/", f"em {year}", f"{year}0601000000") for year in (2010, 2015, 2020)]
    add_pages(archive, "first", pages)
    python, *rest = archive.command("get", "a.pt", "--at", "2014")
    assert python == sys.executable
    done = subprocess.run([python, "-X", "importtime", *rest], capture_output=True, text=True)
    assert done.stdout == "em 2015"
    assert not re.findall(r"\| +(scrapy|pywb|pyarrow|boto3|alembic)$", done.stderr, re.M)
    assert "not archived" in run(archive, "get", "b.pt", status=1).err


def test_the_public_names_are_imported_only_when_used():
    code = (
        "import sys, archiver; assert 'sqlalchemy' not in sys.modules;"
        "from archiver import Archive, Searcher, Visitor, access, search;"
        "assert (Searcher, Visitor) == (search.Searcher, access.Visitor)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
