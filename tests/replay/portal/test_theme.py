import pytest

from archiver.errors import UsageError
from replay.portal.theme import Theme
from tests.support.browsing import attributes, texts
from tests.support.serving import Served

ROMANIAN = 'msgid "The web as it was"\r\nmsgstr "Webul așa cum era"\r\n'


@pytest.mark.parametrize(
    ("headers", "language"),
    [
        ({}, "pt"),
        ({"Accept-Language": "en-US,pt;q=0.5"}, "en"),
        ({"Accept-Language": "pt-BR,en;q=0.8"}, "pt"),
        ({"Accept-Language": "de,en;q=0"}, "pt"),
        ({"Accept-Language": "pt", "Cookie": "lang=en"}, "en"),
        ({"Cookie": "lang=../../x"}, "pt"),
    ],
)
def test_the_language_is_the_chosen_one_else_the_browsers_else_the_nations(
    portal, headers, language
):
    page = portal.get("/", headers)
    assert attributes(page, "html", "lang") == [language]
    assert texts(page, "h1") == [{"pt": "A web tal como era", "en": "The web as it was"}[language]]
    assert "Accept-Language" in page.headers["Vary"]


def test_choosing_a_language_keeps_the_page_and_is_remembered(portal):
    (link,) = attributes(portal.get("/search", q="ponte"), "a[hreflang=en]")
    page = portal.get(f"/search{link}")
    assert texts(page, "title") == ["ponte · Search · Web Archive"]
    assert page.headers["Set-Cookie"].startswith("lang=en;")


def test_an_archived_urls_own_lang_parameter_does_not_choose_ours(portal):
    page = portal.get("/web/2010/http://jornal.pt/?lang=en", follow=True)
    assert attributes(page, "html", "lang") == ["pt"]


@pytest.mark.slow
def test_a_library_gives_the_portal_its_own_name_logo_templates_and_language(make_archive):
    archive = make_archive(
        {
            "portal.name": {"ro": "Arhiva <Web>", "en": "The Library"},
            "portal.logo": "logo.svg",
            "portal.accent": "#660000",
            "portal.templates": "own",
            "portal.translations": "own",
            "portal.languages": ["ro", "en"],
        }
    )
    (archive.root / "logo.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    (own := archive.root / "own").mkdir()
    (own / "ro.po").write_bytes(ROMANIAN.encode("utf-8-sig"))
    (own / "home.html").write_text(
        '{% extends "standard/home.html" %}{% block introduction %}Din 1996.{% endblock %}'
    )
    with Served(archive) as served:
        home = served.get("/")
        assert texts(home, ".brand, h1, .lede") == [
            "Arhiva <Web>",
            "Webul așa cum era",
            "Din 1996.",
        ]
        assert texts(served.get("/", lang="en"), ".brand") == ["The Library"]
        assert "#660000" in served.get("/static/theme.css").text
        for origin in (served.portal, served.replay):
            logo = served.get(origin + attributes(home, ".brand img", "src")[0])
            assert logo.body == (archive.root / "logo.svg").read_bytes()
        for path in ("/search?q=a", "/sites", "/trends?q=a", "/advanced", "/reports", "/help"):
            assert served.get(path).status == 200, "an empty archive has all its pages"


@pytest.mark.parametrize(
    ("settings", "file", "text", "complaint"),
    [
        ({"portal.logo": "none.png"}, "a", "", "portal.logo names .* no such file"),
        ({"portal.languages": "ro"}, "a", "", "ro, which has no catalog"),
        ({"portal.templates": "."}, "home.html", "\n{% if %}", "home.html, line 2"),
        ({"portal.translations": "."}, "notes.po", "", "not named after a language"),
        ({"portal.translations": "."}, "ro.po", "hello", "not a gettext catalog"),
        (
            {"portal.translations": "."},
            "ro.po",
            'msgid "Page %(number)s"\nmsgstr "Pagina %(numar)s"',
            "ro.po, line 1: .*numar",
        ),
    ],
)
def test_a_mistake_in_the_theme_is_found_at_the_start(
    make_archive, settings, file, text, complaint
):
    archive = make_archive(settings)
    (archive.root / file).write_text(text)
    with pytest.raises(UsageError, match=complaint):
        Theme(archive.root, archive.settings)
