import pytest

from archiver.extract import tokenizer


@pytest.mark.parametrize(
    ("written", "pairs", "is_self_closing"),
    [
        (
            """ A="1>2" b='' c=x&amp;y d""",
            [("a", "1>2"), ("b", ""), ("c", "x&amp;y"), ("d", None)],
            False,
        ),
        (" href=/x/", [("href", "/x/")], False),
        (' href = "/x"/', [("href", "/x")], True),
    ],
)
def test_attributes_are_read_as_written(written, pairs, is_self_closing):
    tag = tokenizer.START_TAG.match(f"<a{written}>text")
    assert tag.groups() == ("a", written, ">")
    assert tokenizer.raw_attributes(written) == (pairs, is_self_closing)


@pytest.mark.parametrize("comment", ["<!-->", "<!--->", "<!-- <i> -->", "<!-- <i> --!>"])
def test_a_comment_ends_where_a_browser_ends_it(comment):
    html = f"{comment}<b></b><!-- -->"
    assert [tag[1] for tag in tokenizer.START_TAG.finditer(html) if tag[1]] == ["b"]
    tags = tokenizer.MARKUP.finditer(html.encode())
    assert [tag[0] for tag in tags if tag["name"]] == [b"<b>", b"</b>"]
