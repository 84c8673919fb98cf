import csv

import pytest

from archiver.userfiles.spreadsheet import safe_cell, save_csv


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1"])
def test_text_that_would_be_a_formula_is_quoted(text):
    assert safe_cell(text).startswith("'")


def test_a_formula_after_another_list_separator_is_quoted_too():
    assert safe_cell("a;=1+1") == "a;'=1+1"


@pytest.mark.parametrize("value", [-1, -0.5, None, "a-b", "http://a.pt/?a=1;b=2", "", "ação"])
def test_anything_else_is_left_alone(value):
    assert safe_cell(value) == value


def test_a_saved_file_says_that_it_is_utf8_and_reads_back(tmp_path):
    save_csv(tmp_path / "t.csv", ["=a", "b"], [['ação, "sim"\nnão', -2]])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b"], ['ação, "sim"\nnão', "-2"]]
