"""Lists in legacy code pages are read rightly or refused, by every reader of lists."""

import pytest

from archiver.errors import UsageError
from archiver.ops.category_files import read_rows
from archiver.userfiles.text import read_text
from pipelines.export import read_urls
from spiders.seeds.lists import read_seeds


def seeds(path):
    return [seed.url for seed in read_seeds([str(path)], print)]


def saved(tmp_path, text, encoding):
    (path := tmp_path / "list.csv").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("read", [seeds, read_rows, read_urls])
@pytest.mark.parametrize("layout", ["a.pt;News\n{};News\n", "{};News\na.pt;News\n"])
@pytest.mark.parametrize(
    ("address", "encoding"),
    [
        ("παράδειγμα.gr", "cp1253"),
        ("παράδειγμα.ελ", "cp1253"),
        ("http://a.com/σελίδα", "cp1253"),
        ("пример.рф", "cp1251"),
        ("я.ru", "cp1251"),
        ("пример.com", "koi8-r"),
        ("مثال.مصر", "cp1256"),
        ("דוגמה.co.il", "cp1255"),
        ("日本語.jp", "shift_jis"),
        ("日本語.com", "shift_jis"),
        ("例子.cn", "gbk"),
        ("한국.kr", "euc-kr"),
        ("čaj.cz", "cp1250"),
        ("młody.com", "cp1250"),
        ("şehir.com.tr", "cp1254"),
        ("žąsis.lt", "cp1257"),
    ],
)
def test_another_code_page_is_refused_as_the_cause(tmp_path, read, layout, address, encoding):
    with pytest.raises(UsageError, match=r"line \d: the file's encoding is not UTF-8"):
        read(saved(tmp_path, layout.format(address), encoding))


@pytest.mark.parametrize(
    "address",
    [
        "ação.pt",
        "é.pt",
        "þýðing.is",
        "müller.de",
        "öö.ee",
        "cœur.fr",
        "ñu.com",
        "http://a.fr/l’été",
    ],
)
def test_windows_1252_is_read_and_said_to_be(tmp_path, caplog, address):
    expected = seeds(saved(tmp_path, f"a.pt\n{address}", "utf-8"))
    assert len(expected) == 2 and not caplog.text
    assert seeds(saved(tmp_path, f"a.pt\n{address}", "cp1252")) == expected
    assert "Windows-1252" in caplog.text and address in caplog.text


def test_the_encoding_of_columns_that_are_not_used_does_not_matter(tmp_path):
    path = saved(tmp_path, "Όνομα;Κάτοχος\na.gr;Γιώργος\nb.gr;Ελένη\n", "cp1253")
    assert seeds(path) == ["https://a.gr/", "https://b.gr/"]
    assert read_urls(path) == (["a.gr", "b.gr"], [1])


@pytest.mark.parametrize(
    ("row", "encoding"), [("a.com,Ειδήσεις", "cp1253"), ("a.pl,Wiadomości", "cp1250")]
)
def test_a_misread_category_name_is_refused(tmp_path, row, encoding):
    with pytest.raises(UsageError, match="encoding"):
        read_rows(saved(tmp_path, row, encoding))


def test_lists_joined_from_two_encodings_are_refused(tmp_path):
    (path := tmp_path / "both.txt").write_bytes("café.pt\n".encode() + "ação.pt\n".encode("cp1252"))
    with pytest.raises(UsageError, match=r"line 1.*encoding"):
        seeds(path)


@pytest.mark.slow
def test_a_word_list_in_another_code_page_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"line 2.*encoding"):
        read_text(saved(tmp_path, "car, auto\nмашина, автомобиль", "cp1251"))
