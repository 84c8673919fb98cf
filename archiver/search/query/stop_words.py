"""The stop words of each language: Tantivy's lists, which are Snowball's and Lucene's."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache

_LISTS = {
    **{"da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish"},
    **{"fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian"},
    **{"pt": "portuguese", "ru": "russian", "sv": "swedish"},
}
#: Listed words that must match all the same: nouns and names (São Paulo, Estados Unidos, vitamine
#: C), and negations (sem-abrigo).
_KEPT = {
    "en": "no not will",
    "es": "contra era estado estados no sin",
    "fr": "c pas sans",
    "pt": "era não são sem",
}
#: The English list lacks words that many questions have, and there is no Romanian list.
_ADDED = {
    "en": "been from has have how its were what when where which why",
    "ro": "a al ale care cu de din în la o pe pentru sau se și un",
}


@lru_cache(maxsize=20_000)
def is_listed(language: str, word: str) -> bool:
    """The word is given with its accents, since French `où` is not `ou`."""
    if word in _ADDED.get(language, "").split():
        return True
    if language not in _LISTS or word in _KEPT.get(language, "").split():
        return False
    return not _without_listed(_LISTS[language])(word)


@cache
def _without_listed(name: str) -> Callable[[str], list[str]]:
    import tantivy

    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    analyzer, lock = builder.filter(tantivy.Filter.stopword(name)).build(), threading.Lock()

    def analyze(word: str) -> list[str]:
        with lock:
            return analyzer.analyze(word)

    return analyze
