import base64
import codecs
import json

import pytest

from archiver.extract.mojibake import repair_mojibake
from archiver.extract.parsing import parse
from tests.support.tools import public_data

PORTUGUESE = "A ação do governo não teve aprovação, e a eleição ficou para março."


def test_the_charset_is_found_as_in_the_html5lib_cases():
    cases = json.loads(public_data("encoding/cases.json").read_text())
    found = {c["id"]: parse(base64.b64decode(c["data_b64"]), "text/html").charset for c in cases}
    assert found == {case["id"]: case["encoding"].lower() for case in cases}
    assert len(found) == 82


@pytest.mark.parametrize(
    ("body", "header", "expected"),
    [
        (codecs.BOM_UTF8 + b"<meta charset=koi8-r>", "iso-8859-2", "utf-8"),
        (b"<meta charset=koi8-r>", "latin2", "iso-8859-2"),
        (b"<meta charset=koi8-r>", "nonsense", "koi8-r"),
        (b"<?xml version='1.0' encoding='ISO-8859-15'?><html>", None, "iso-8859-15"),
        ("<p>ação".encode(), None, "utf-8"),
    ],
)
def test_the_bom_beats_the_header_which_beats_the_page(body, header, expected):
    assert parse(body, "text/html", header).charset == expected


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("utf-8", "iso-8859-1"),
        ("utf-8", "utf-16"),
        ("cp1252", "utf-8"),
        ("cp1252", "us-ascii"),
        ("cp1252", None),
        ("utf-16", None),
        ("utf-16", "utf-8"),
        ("utf-8-sig", "windows-1252"),
    ],
)
def test_text_reads_the_same_under_a_wrong_label(encoding, label):
    html = (
        f"<title>Ação</title><meta name=description content=Pão><a href=/x>{PORTUGUESE}</a>&eacute;"
    )
    page = parse(html.encode(encoding), "text/html", label, anchors=True)
    assert (page.text_fields.title, page.text_fields.meta, page.text_fields.body) == (
        "Ação",
        "Pão",
        PORTUGUESE + "é",
    )
    if label != "utf-16":
        assert page.links[0].anchor == PORTUGUESE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Правительство приняло новый закон о выборах, и он вступит в силу весной.", "cp1251"),
        ("Η κυβέρνηση ψήφισε νέο νόμο για τις εκλογές, που θα ισχύσει την άνοιξη.", "cp1253"),
        (
            "Rząd przyjął nową ustawę o wyborach, która wejdzie w życie wiosną przyszłego roku.",
            "cp1250",
        ),
        (
            "Rząd przyjął nową ustawę o wyborach, która wejdzie w życie wiosną przyszłego roku.",
            "latin2",
        ),
        (
            "Guvernul a adoptat o nouă lege pentru alegeri şi aceasta intră în vigoare mâine.",
            "cp1250",
        ),
        ("政府は選挙に関する新しい法律を可決しました。それは春に施行されます。", "cp932"),
        ("Hükümet seçimlerle ilgili yeni bir yasayı kabul etti ve değişti.", "cp1254"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "latin2"),
        ("รัฐบาลผ่านกฎหมายใหม่เกี่ยวกับการเลือกตั้ง", "cp874"),
        ("정부는 선거에 관한 새로운 법을 통과시켰다", "euc_kr"),
        ("政府通过了一项关于选举的新法律，将于春季生效。", "gbk"),
        ("Preço: 5 €", "cp1252"),
    ],
)
def test_an_undeclared_charset_is_guessed(text, encoding):
    assert parse(f"<p>{text}</p>".encode(encoding), "text/html").text == text


def test_a_stray_byte_does_not_spoil_a_page_in_utf8():
    assert parse(PORTUGUESE.encode() + b" \xa9", "text/html", "utf-8").text.startswith(PORTUGUESE)


@pytest.mark.parametrize("wrong", ["cp1252", "latin-1"])
def test_mojibake_that_was_saved_is_repaired(wrong):
    text = "A ação – é “já"
    once = text.encode().decode(wrong)
    assert repair_mojibake(once) == text
    assert repair_mojibake("ação".encode().decode(wrong).encode().decode(wrong)) == "ação"


@pytest.mark.parametrize("text", ["SÃO JOÃO", "«IRMÃ» e AMANHÃ…", "ÂMBITO, â, Å", "MAÇÃ”, NÃO"])
def test_correct_text_is_unchanged(text):
    assert repair_mojibake(text) == text
