import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.search import is_url
from archiver.search.query.request import could_be_url
from archiver.search.query.syntax import (
    And,
    DateFilter,
    FilterTerm,
    Not,
    Or,
    Phrase,
    Word,
    WordScope,
    parse,
    wanted,
)

a, b, c = map(Word, "abc")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a b", And((a, b))),
        ("a AND b", And((a, b))),
        ("a b OR c", And((a, Or((b, c))))),
        ("(a b) OR c", Or((And((a, b)), c))),
        ("a -b", And((a, Not(b)))),
        ("a NOT (b OR c)", And((a, Not(Or((b, c)))))),
        ("NOT NOT a", a),
        ('"A b"', Phrase(("a", "b"))),
        ("“a b” «c»", And((Phrase(("a", "b")), Phrase(("c",))))),
        ('"a b"~3', Phrase(("a", "b"), distance=3)),
        ("a NEAR/3 b", Phrase(("a", "b"), distance=3)),
        ('-title:"a b"', Not(Phrase(("a", "b"), WordScope.TITLE))),
        (
            "title:(a OR b) c",
            And((Or((Word("a", WordScope.TITLE), Word("b", WordScope.TITLE))), c)),
        ),
        ("inurl:a/b", Phrase(("a", "b"), WordScope.URL)),
        ("(a OR SITE:x.pt)", Or((a, FilterTerm("site", "x.pt")))),
        ("link:http://x.pt/a_(b)?c=1", FilterTerm("link", "http://x.pt/a_(b)?c=1")),
        ('category:"Local news"', FilterTerm("category", "Local news")),
        ("date:2010..2012-02", DateFilter("20100101000000", "20120229235959")),
        ("to:2010", DateFilter(None, "20101231235959")),
        ("東京", Phrase(("東", "京"), is_word=True)),
    ],
)
def test_operators(text, tree):
    assert parse(text).tree == tree


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('a "b c', "a b c"),
        ("a (b c", "a b c"),
        (")a) [b] {c}(", "a b c"),
        ("a:b c:", "a b c"),
        ("site: a", "site a"),
        ("a - b --c d-e", "a b c d e"),
        ("OR a OR", "or a or"),
        ("a NOT", "a not"),
        ("a or b", "a or b"),
        ("from:here", "from here"),
        ("date:2015..2010", "date 2015 2010"),
        ("a* b^2 c~ \\ /d/", "a b 2 c d"),
    ],
)
def test_what_is_no_operator_in_its_place_is_words(text, words):
    assert parse(text).tree == And(tuple(map(Word, words.split())))


@pytest.mark.parametrize("text", ["", '"', '""', "()", "-", "*", ":::", "\0"])
def test_punctuation_alone_asks_for_nothing(text):
    assert parse(text).tree is None


def test_a_query_past_the_limits_is_cut_and_says_so():
    assert not parse("a " * 48).shortened
    long = parse("a " * 100_000)
    assert long.shortened
    assert len(list(wanted(long.tree))) == 48
    assert parse("(" * 1500 + "a" + ")" * 1500).tree == a
    assert parse("NOT " * 900 + "a").tree == a


PIECES = [
    "a",
    "b",
    " ",
    " ",
    '"',
    "(",
    ")",
    "-",
    "OR",
    "NOT",
    "AND",
    "NEAR",
    "title:",
    "site:",
    "~2",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_word_after_any_jumble_of_operators_is_lost(jumble):
    assert "kept" in repr(parse(f"{jumble} kept").tree)


def test_a_url_is_told_from_words():
    assert all(map(is_url, ["http://a.pt/x?y=1", " www.a.pt ", "HTTPS://a.pt"]))
    assert all(map(could_be_url, ["a.pt", "a.pt:81/x", "câmara.pt"]))
    assert not any(map(is_url, ["a.pt", "http://a.pt news", "http://", "http://[x"]))
    assert not any(map(could_be_url, ["3.14", "site:a.pt", "a.pt b", "word", "e.g.", "a@b.pt"]))
