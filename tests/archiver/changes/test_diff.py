from hypothesis import given
from hypothesis import strategies as st

from archiver.changes.diff import MAX_CHARACTERS, TextDiff

paragraphs = st.lists(st.sampled_from(["a", "de", "ponte", "rio"]), min_size=1, max_size=6)
documents = st.lists(paragraphs.map(" ".join), max_size=12)


def without(difference, change):
    kept = ([p.text for p in pieces if p.change != change] for pieces in difference.paragraphs)
    return [" ".join(words) for words in kept if words]


@given(documents, documents)
def test_both_texts_can_be_read_back_from_their_difference(old, new):
    difference = TextDiff.between("\n".join(old), "\n".join(new))
    assert without(difference, "added") == old
    assert without(difference, "removed") == new
    shown = [paragraph for passage in difference.passages() for paragraph in passage.paragraphs]
    assert shown == difference.paragraphs


def test_unrelated_paragraphs_are_replaced_whole_though_they_share_a_word():
    difference = TextDiff.between("o rio corre para sul", "o jornal fechou ontem as portas")
    assert [[piece.change for piece in p] for p in difference.paragraphs] == [
        ["removed"],
        ["added"],
    ]


def test_an_overlong_text_is_compared_as_far_as_the_limit_and_says_so():
    old = "a b " * MAX_CHARACTERS
    difference = TextDiff.between(old, "c" + old[1:])
    assert difference.is_cut
    assert (difference.words("removed"), difference.words("added")) == (1, 1)
