import io
import re
from collections import defaultdict
from pathlib import Path

import pytest
from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS as KEYWORDS
from babel.messages.extract import check_and_call_extract_file
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po, write_po

from archiver.translation import _, use_language
from archiver.translation.catalogs import CATALOGS, all_languages

ROOT = Path(__file__).parents[3]
MARK = re.compile(r"\b(N?_|n?p?gettext)\(|\{%-? trans")


@pytest.fixture(scope="module")
def marked():
    """What `pybabel extract` finds. Files with no mark are skipped, since parsing is slow."""
    with (CATALOGS.parent / "babel.cfg").open() as file:
        methods, options = parse_mapping_cfg(file)
    return {
        (context, message)
        for folder in (ROOT / "archiver", ROOT / "replay", ROOT / "reports")
        for path in [*folder.rglob("*.py"), *folder.rglob("*.html")]
        if MARK.search(path.read_text())
        for *_place, message, _comments, context in check_and_call_extract_file(
            path, methods, options, None, KEYWORDS, (), False, folder
        )
    }


@pytest.fixture(scope="module")
def portuguese():
    """Each message's translations, by the file that gives them."""
    found = defaultdict(dict)
    for path in (CATALOGS / "pt").glob("*.po"):
        for message in read_po(io.BytesIO(path.read_bytes())):
            strings = message.string if message.pluralizable else (message.string,)
            if message.id and all(strings) and not message.fuzzy:
                found[message.context, message.id][path.name] = tuple(strings)
    return found


def test_every_marked_message_has_portuguese(marked, portuguese):
    missing, entries = Catalog(), io.BytesIO()
    for context, message in sorted(marked - portuguese.keys(), key=str):
        missing.add(message, context=context)
    write_po(entries, missing, width=0, omit_header=True)
    if len(missing):
        pytest.fail(f"Add to a file in {CATALOGS}/pt:\n\n{entries.getvalue().decode()}", False)


def test_no_translation_is_unused(marked, portuguese):
    assert {key: list(files) for key, files in portuguese.items() if key not in marked} == {}


def test_no_two_files_translate_a_message_differently(portuguese):
    assert [files for files in portuguese.values() if len(set(files.values())) > 1] == []


def test_an_operators_language_may_be_several_files_and_may_reword_a_standard_one(make_archive):
    archive = make_archive({"portal.translations": "own"})
    (archive.root / "own/ro").mkdir(parents=True)
    for name, message, translation in (
        ("ro.po", "Help", "Ajutor"),
        ("ro/console.po", "Crawls", "Colectări"),
        ("pt.po", "Help", "Socorro"),
    ):
        (archive.root / "own" / name).write_text(f'msgid "{message}"\nmsgstr "{translation}"\n')
    said = {}
    for language in all_languages(archive.root, archive.settings):
        with use_language(language):
            said[language.code] = [_("Help"), _("Crawls"), _("Page %(number)s", number=2)]
    assert said == {
        "en": ["Help", "Crawls", "Page 2"],
        "ro": ["Ajutor", "Colectări", "Page 2"],
        "pt": ["Socorro", "Recolhas", "Página 2"],
    }
    assert _("Help") == "Help"
