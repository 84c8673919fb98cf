"""QA and patching of sites that are built from real front-end libraries."""

import shutil

import pytest

from archiver import Archive
from archiver.storage.qa import QaResults
from tests.support.cli import run
from tests.support.modern.serving import serve
from tests.support.qa import flagged, qa, remove

pytestmark = pytest.mark.slow


def test_it_flags_what_was_removed_and_patch_mends_it(modern_archive, modern_sites, web, tmp_path):
    serve(web, modern_sites)
    modern_archive.close()
    folder = shutil.copytree(modern_archive.root, tmp_path / "copy")
    # The text of a hash route, which names a picture; and the responses to two POSTs.
    route, picture = "http://docsify.pt/peneiras.md", "http://docsify.pt/img/peneira.png"
    with Archive.open(folder, {"crawl.proxy": web.proxy}) as archive:
        remove(archive, route, picture, "https://graphql.pt/graphql")
        sites = [f"--site={name}.pt" for name in ("docsify", "graphql", "consent")]

        results = qa(archive, "modern", *sites)

        assert flagged(results) == {
            "graphql.pt": ["https://graphql.pt/graphql"],
            "docsify.pt": ["http://docsify.pt/_404.md", route],
        }
        assert list(results) == ["graphql.pt", "docsify.pt", "consent.pt"]
        assert results["graphql.pt"]["text_match"] < 0.5
        assert web.asked == []
        run(archive, "report", "crawl", "-o", page := tmp_path / "crawl.html")
        assert page.read_text().count("data:image/jpeg") == 4

        run(archive, "patch", "--crawl", "modern", "--no-index")

        checks = QaResults(archive.storage.stores, archive.storage.crawl("modern").uid).sites()
        assert [(check.missing, check.text_match) for check in checks] == [([], 1)] * 3
        assert [capture.crawl for capture in archive.captures(picture)] == ["modern-patch-2"]
