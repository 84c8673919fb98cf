import re

import pytest

from archiver import Archive
from archiver.errors import ArchiverError, UsageError
from archiver.settings import manual
from archiver.settings.loading import parse_override, sections
from tests.support.tools import ROOT

TOML = '[archive]\ncontact = "depósito@bn.pt"\n\n[crawl]\nmin_delay = 3\n'


def opened(folder, text=TOML, encoding="utf-8", **overrides):
    (folder / "archive.toml").write_bytes(text.encode(encoding))
    return Archive.open(folder, overrides).settings


@pytest.mark.parametrize(
    ("country", "tlds", "languages"),
    [
        ("pt", ("pt",), ("pt",)),
        ("GB", ("uk", "cymru", "london", "scot", "wales"), ("en", "cy", "ga", "gd")),
        ("Belgium", ("be", "brussels", "gent", "vlaanderen"), ("nl", "fr", "de")),
    ],
)
def test_a_country_gives_the_scope(tmp_path, country, tlds, languages):
    scope = Archive.create(tmp_path, country, "a@b.pt").settings.scope
    assert (scope.tlds, scope.languages) == (tlds, languages)


def test_init_keeps_an_awkward_contact_as_text(tmp_path):
    contact = 'Arquivo "Web" \\ # ação'
    assert Archive.create(tmp_path, "pt", contact).settings.archive.contact == contact


@pytest.mark.parametrize(("country", "contact"), [("xx", "a@b.pt"), ("pt", " "), ("pt", "a\nb: c")])
def test_a_refused_init_leaves_nothing(tmp_path, country, contact):
    with pytest.raises(UsageError):
        Archive.create(tmp_path / "new", country, contact)
    assert not (tmp_path / "new").exists()


def test_init_never_overwrites(archive):
    before = (archive.root / "archive.toml").read_text()
    with pytest.raises(ArchiverError, match="already"):
        Archive.create(archive.root, "es", "other")
    assert (archive.root / "archive.toml").read_text() == before


def test_every_commented_setting_works_once_uncommented(tmp_path):
    Archive.create(tmp_path, "pt", "a@b.pt")
    text = (tmp_path / "archive.toml").read_text()
    settings = opened(tmp_path, re.sub(r"(?m)^# (?=\w+ = |\[jobs|\[sites)", "", text))
    assert settings.crawl.max_pages_per_site == 10000
    assert settings.jobs["news"].settings == {"crawl.max_depth": 2}


def test_a_variable_wins_over_the_file_and_an_override_over_both(tmp_path, monkeypatch):
    assert opened(tmp_path).crawl.min_delay == 3
    monkeypatch.setenv("ARCHIVER_CRAWL__MIN_DELAY", "4")
    assert opened(tmp_path).crawl.min_delay == 4
    assert opened(tmp_path, **dict([parse_override("crawl.min_delay=5")])).crawl.min_delay == 5


def test_the_file_reads_the_same_as_notepad_saves_it(tmp_path):
    assert opened(tmp_path, TOML.replace("\n", "\r\n"), "utf-8-sig") == opened(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_file_that_is_not_utf8_is_refused_with_the_cause(tmp_path, encoding):
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        opened(tmp_path, TOML + "# ação", encoding)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mindelay = 2", "no setting crawl.mindelay .* Did you mean crawl.min_delay"),
        ('tlds = ["pt"]', "Did you mean scope.tlds"),
        ('retries = "many"', "crawl.retries = 'many' .* integer"),
        ("proxy = “http://x”", "line 6.*curly quotes"),
    ],
)
def test_a_wrong_setting_names_its_cause(tmp_path, line, message):
    with pytest.raises(UsageError, match=message):
        opened(tmp_path, TOML + line + "\n")


def test_a_wrong_address_is_shown_without_its_password(tmp_path):
    with pytest.raises(UsageError, match=r"ftp://me:\*\*\*@search"):
        opened(tmp_path, **{"search.url": "ftp://me:hush@search"})


def test_every_setting_is_described():
    fields = [(n, k, f) for n, s in sections().items() for k, f in s.model_fields.items()]
    assert [f"{name}.{key}" for name, key, field in fields if not field.description] == []


def test_the_manual_is_up_to_date():
    assert (ROOT / "docs/reference/settings.md").read_text() == manual.markdown(), "Run: make docs"
