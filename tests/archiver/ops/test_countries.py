from importlib.resources import files

import pytest

from archiver import Archive
from archiver.errors import ArchiverError
from archiver.ops import countries


@pytest.mark.parametrize(
    ("country", "tlds", "languages"),
    [
        ("gr", {"gr", "xn--qxam"}, {"el"}),
        ("ελ", {"gr", "xn--qxam"}, {"el"}),
        ("ru", {"ru", "su", "xn--p1ai"}, {"ru", "tt"}),
        ("eg", {"eg", "xn--wgbh1c"}, {"ar"}),
        ("cn", {"cn", "xn--fiqs8s", "xn--fiqz9s"}, {"zh"}),
        ("kr", {"kr", "xn--3e0b707e"}, {"ko"}),
        ("il", {"il", "xn--4dbrk0ce"}, {"he"}),
        ("ch", {"ch", "swiss"}, {"de", "fr", "it", "rm"}),
        ("es", {"es", "cat", "eus", "gal"}, {"es", "ca", "eu", "gl"}),
    ],
)
def test_a_country_gives_all_its_tlds_and_official_languages(tmp_path, country, tlds, languages):
    with Archive.create(tmp_path, country, "a@b.pt") as archive:
        assert tlds <= set(archive.settings.scope.tlds)
        assert languages <= set(archive.settings.scope.languages)


def test_every_geographic_tld_is_in_the_public_suffix_list():
    listed = set((files("tldextract") / ".tld_set_snapshot").read_text("utf-8").splitlines())
    assert set(" ".join(countries._GEOGRAPHIC_TLDS.values()).split()) - listed == set()


def test_init_names_the_crawler_and_an_older_archive_keeps_the_name_it_had(tmp_path):
    with Archive.create(tmp_path, "gr", "a@b.gr") as archive:
        assert archive.settings.crawl.robots_token == "gr-webarchive"
    (tmp_path / "archive.toml").write_text('[archive]\ncontact = "a@b.gr"\n')
    with Archive.open(tmp_path) as archive:
        assert archive.settings.crawl.robots_token == "archiver"


@pytest.mark.parametrize("name", ["", "bot\r\nX-More: 1", "αρχείο", "/1.0"])
def test_a_name_that_cannot_be_sent_is_refused(tmp_path, name):
    with pytest.raises(ArchiverError, match="user_agent"):
        Archive.create(tmp_path, "gr", "a@b.gr", {"crawl.user_agent": name})
