"""For each language of Debian's handbook, how often a word finds its inflected forms.

simplemma's dictionaries say which words are forms of which. No language is taken for a national
one, so none is stemmed with them, and they are an outside judge. It compares stems, and builds no
index.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from simplemma.strategies import DefaultDictionaryFactory, DictionaryLookupStrategy

from archiver.extract import language
from archiver.extract.parsing import parse
from archiver.search.analysis.stemming import query_stems, stemmed_as, stems_of
from archiver.search.analysis.words import fold, words
from benchmarks.harness import Bench, Figure
from tests.support.tools import real_site

#: These do not inflect, or simplemma has no dictionary for them.
NOT_JUDGED = {"ja", "ko", "vi", "zh"}
_SIMPLEMMA_CODES = {"hr": "hbs", "no": "nb"}
#: Shorter words are mostly articles, pronouns and the forms of "to be".
_SHORTEST = 5


def run(bench: Bench) -> Iterator[Figure]:
    for folder in sorted(real_site("doc/debian-handbook/html").glob("*-*")):
        if (code := language.code(folder.name)) and code not in NOT_JUDGED:
            yield judged(code, words_in(folder, code))


def words_in(folder: Path, code: str) -> Counter[str]:
    """Of the paragraphs in this language. Translations keep some in English."""
    texts = (
        parse(path.read_bytes(), "text/html").text_fields.body for path in folder.glob("*.html")
    )
    lines = (line for text in texts for line in text.splitlines() if len(line) > 80)
    return Counter(
        word for line in lines if language.detect(line, "cld2") == code for word in words(line)
    )


def judged(code: str, used: Counter[str]) -> Figure:
    dictionary = DictionaryLookupStrategy(DefaultDictionaryFactory(cache_max_size=1))
    name, pairs = stemmed_as(code), []
    for word in used:
        lemma = (dictionary.get_lemma(word, _SIMPLEMMA_CODES.get(code, code)) or word).lower()
        if fold(lemma) != fold(word) and len(word) >= _SHORTEST and lemma.isalpha():
            pairs.append((lemma, word))
    found = sum(
        not query_stems(name, fold(lemma)).isdisjoint(stems_of(name, [word])[0].split())
        for lemma, word in pairs
    )
    return Figure(
        f"Inflected forms that their lemma finds, typed without accents: {code}",
        100 * found / max(len(pairs), 1),
        "%",
        detail=f"{found:,} of {len(pairs):,} forms",
    )
