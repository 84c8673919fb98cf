import pytest

from archiver.errors import ArchiverError, Damaged, NotArchived, UsageError
from archiver.ops.category_files import read_rows
from archiver.storage import categories
from archiver.storage.categories import Categories
from archiver.store import layout

ROWS = [("Notícias/Desporto", "abola.pt"), ("Artes, letras", "a.pt/livros/")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('abola.pt,Notícias,Desporto\na.pt/livros/,"Artes, letras"\n', "utf-8"),
        (
            "Lista\r\n\r\nSítio;Tema;\r\n"
            "abola.pt;Notícias;Desporto\r\na.pt/livros/;Artes, letras;\r\n;;",
            "cp1252",
        ),
        ("Notícias / Desporto\thttp://www.abola.pt/\nArtes, letras\ta.pt/livros/*", "utf-16"),
        (
            'sep=,\n"*.abola.pt", "Notícias/Desporto"\n# more\na.pt/livros/,"Artes, letras"',
            "utf-8-sig",
        ),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert read_rows(tmp_path / "list.csv") == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a.pt,News\nb.pt\n", "line 2: 'b.pt' has no category"),
        (b"a.pt,News\nb pt,News\n", "line 2: no cell is a site"),
        (b"", "names no site"),
        (b"PK\x03\x04\x14\x00\x06" + b"spreadsheet" * 30, "Save it as CSV"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(ArchiverError, match=cause):
        read_rows(tmp_path / "list.csv")


def test_a_row_that_is_skipped_as_a_heading_is_named(tmp_path, caplog):
    (tmp_path / "list.csv").write_text("b pt,News\na.pt,News\n")
    assert read_rows(tmp_path / "list.csv") == [("News", "a.pt")]
    assert "Line 1 is taken as a heading: 'b pt News'" in caplog.text


def test_a_category_keeps_its_spelling_and_its_place_in_the_tree():
    known = Categories().adding([*ROWS, ("noticias", "publico.pt"), ("Notícias 2", "b.pt")])
    assert known.paths() == ["Artes, letras", "Notícias", "Notícias/Desporto", "Notícias 2"]
    assert known.within("NOTICIAS") == ["abola.pt", "publico.pt"]
    assert known.removing("Notícias", ["www.abola.pt"]).within("Notícias") == ["publico.pt"]
    assert known.removing("Notícias").paths() == ["Artes, letras", "Notícias 2"]


def test_a_site_can_leave_a_category_and_stay_in_its_subcategory():
    known = Categories().adding([("News", "a.pt"), ("News/Sport", "a.pt"), ("All", "*.pt")])
    left = known.removing("news", ["a.pt"], only=True)
    assert left.sites == {"News/Sport": ("a.pt",), "All": ("pt",)}


def test_what_is_not_there_or_not_a_name_is_refused():
    known = Categories().adding(ROWS)
    with pytest.raises(NotArchived, match="no category"):
        known.removing("Outra")
    with pytest.raises(NotArchived, match=r"b\.pt is not in"):
        known.removing("Notícias", ["b.pt"])
    for row in (("/", "a.pt"), ("News", "not a site"), ("News", "jornal"), ("News", "a/b.html")):
        with pytest.raises(UsageError):
            known.adding([row])


def test_categories_are_kept_in_the_store(archive):
    categories.save(archive.storage, Categories().adding(ROWS))
    assert categories.load(archive.storage).within("Artes, letras") == ["a.pt/livros/"]
    archive.storage.stores.put(layout.CATEGORIES_KEY, b"[")
    with pytest.raises(Damaged, match="--replace"):
        categories.load(archive.storage)
