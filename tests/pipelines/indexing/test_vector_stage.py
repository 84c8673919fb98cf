"""The vector index follows the archive, and embeds each version once."""

import shutil

import numpy as np
import pytest

from archiver import Archive
from archiver.catalog import files, stored_files
from archiver.errors import ArchiverError
from archiver.search.vectors import encoder
from archiver.search.vectors.model import find_model
from archiver.search.vectors.store import VectorStore
from pipelines import indexing
from pipelines.indexing.vectors import writer
from tests.support.cli import run
from tests.support.models import MODEL
from tests.support.searching import found, page
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

RICE = "Uma receita de arroz doce com canela e limão."
PASSPORT = "Para renovar o passaporte, marque uma hora e traga o antigo."


@pytest.fixture
def root(tmp_path):
    with Archive.create(tmp_path, "pt", "t@example.org") as archive:
        add_pages(archive, "food", [page("doce.pt/", RICE)])
        add_pages(archive, "state", [page("a.pt/", PASSPORT)], series="government")
    return tmp_path


@pytest.fixture
def embedded(monkeypatch):
    """The texts of pages that have gone through the model."""
    texts, encode = [], encoder.Encoder.encode

    def recording(self, text):
        texts.extend({text} & {RICE, PASSPORT})
        return encode(self, text)

    monkeypatch.setattr(encoder.Encoder, "encode", recording)
    return texts


def index_and_search(root, **settings):
    settings = {f"search.{name}": value for name, value in ({"model": MODEL} | settings).items()}
    with Archive.open(root, settings) as archive:
        indexing.index(archive.storage, archive.settings)
        searcher = archive.unrestricted.search
        return found(searcher, "sweet rice recipe") + found(searcher, "passport renewal")


def test_only_the_chosen_crawls_are_embedded_and_each_version_once(root, embedded):
    assert index_and_search(root, model_crawls=["government"]) == ["a.pt/"]
    with Archive.open(root) as archive:
        add_pages(archive, "again", [page("a.pt/", PASSPORT, when="2021")])
    assert index_and_search(root) == ["doce.pt/", "a.pt/"]
    assert index_and_search(root, model_crawls=["food"]) == ["doce.pt/"]
    assert embedded == [PASSPORT, RICE]


def holding_rice(root):
    """The kinds of file in which that page's vector is."""
    vector = encoder.load_encoder(find_model(MODEL, root)).encode(RICE).tobytes()
    return sorted(p.suffix for p in root.glob("vectors/*/*") if vector in p.read_bytes())


@pytest.mark.parametrize("settings", [{"search.model": MODEL}, {}], ids=["model", "turned off"])
def test_an_erased_page_leaves_no_vector(root, settings):
    index_and_search(root)
    assert holding_rice(root)
    with Archive.open(root, settings) as archive:
        run(archive, "erase", "--reason", "Court order", "--yes", "http://doce.pt/")
    assert not holding_rice(root)
    assert index_and_search(root) == ["a.pt/"]


def test_a_removed_page_leaves_no_vector_and_a_lost_index_is_made_again(root):
    index_and_search(root)
    assert holding_rice(root) == [".sqlite", ".usearch"]
    with Archive.open(root) as archive, archive.storage.catalog.write() as connection:
        stored_files.remove(connection, min(file.id for file in files.find(connection)))
    assert (index_and_search(root), holding_rice(root)) == (["a.pt/"], [])
    shutil.rmtree(root / "vectors")
    assert index_and_search(root) == ["a.pt/"]


def test_a_model_that_cannot_be_loaded_is_named_once_the_words_are_indexed(root):
    (root / "empty").mkdir()
    with pytest.raises(ArchiverError, match="Cannot load the model empty"):
        index_and_search(root, model="empty")
    with Archive.open(root, {"search.model": "empty"}) as archive:
        assert found(archive.unrestricted.search, "arroz") == ["doce.pt/"]


def test_a_folder_holds_the_same_model_as_the_hub(tmp_path):
    from_hub = find_model(MODEL, tmp_path)
    (tmp_path / "model").symlink_to(from_hub.weights.parent)
    assert find_model("model", tmp_path).fingerprint == from_hub.fingerprint


def test_graphs_catch_up_with_the_table_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GRAPH_ROWS", 8)
    vectors = np.random.default_rng(1).integers(-127, 127, (30, 64), np.int8)
    rows = [(f"v{n}", n, vector) for n, vector in enumerate(vectors)]
    killed = writer.VectorWriter(tmp_path, 1)
    killed.add(rows[:20])
    killed.update_graphs()
    killed.add(rows[20:])
    killed.remove(killed.versions(range(9)).values())
    killed.close()
    resumed = writer.VectorWriter(tmp_path, 1)
    resumed.update_graphs()
    resumed.close()
    store = VectorStore(tmp_path)
    assert set(store.nearest(vectors[0], 21)) == {label for label, _, _ in rows[9:]}
    for label, _, vector in rows[9:]:
        assert store.nearest(vector, 1) == {label: pytest.approx(1)}
