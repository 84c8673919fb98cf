"""The console's forms for collections and nominations."""

import pytest

from archiver.storage import collections, nominations
from tests.support.browsing import attributes
from tests.support.console import Console

pytestmark = pytest.mark.slow


def test_a_curator_describes_a_collection_edits_its_seeds_and_takes_nominations(archive):
    def stored():
        return collections.named(archive.storage, "cheia-2026")

    with Console(archive) as console:
        about = {"title": "--Cheia <i>", "subjects": "Cheias\r\nRios, e ribeiras"}
        made = console.post("/collections/new", about, name="Cheia 2026", seeds="archive.toml\nx")
        assert "--Cheia &lt;i&gt;" in made.text and "Skipped" in made.text
        assert stored().subjects == ("Cheias", "Rios, e ribeiras")
        again = console.post("/collections/new", name="cheia-2026", title="Outra")
        assert again.status == 400 and stored().title == "--Cheia <i>"

        name = {"name": "cheia-2026"}
        refused = console.post("/collection/schedule", name, every="often")
        assert refused.status == 400 and attributes(refused, "#every", "value") == ["often"]

        # This seed has the name of a file in the archive's folder, which must not be read.
        seed = name | {"url": "https://archive.toml/"}
        console.post("/collection/seed", seed, scope="domain", label="Rótulo", note="")
        (edited,) = stored().seeds
        assert (edited.bare, edited.scope, edited.label) == (True, "domain", "Rótulo")
        console.post("/collection/seed", seed, remove="1")

        nominations.add(archive.storage, "novo.pt", "<script>urgente")
        nominations.add(archive.storage, "spam.com")
        page = console.get("/nominations")
        assert "&lt;script&gt;urgente" in page.text
        good, bad = attributes(page, "[name=id]", "value")
        console.post("/nominations/accept", id=good, collection="cheia-2026", scope="domain")
        assert "No nomination is waiting" in console.post("/nominations/decline", ids=bad).text
        assert [(each.url, each.scope) for each in stored().seeds] == [
            ("https://novo.pt/", "domain")
        ]
        assert {n.decided_by for n in nominations.load(archive.storage).decided} == {"tester"}

        assert "no collections yet" in console.post("/collection/delete", name).text
