"""Describing a collection, and giving it seeds."""

import pytest

from archiver.model.collection import MAX_SEEDS
from archiver.storage import nominations
from tests.support.cli import run


def shown(archive, name="e"):
    return run(archive, "collections", "show", name, "--json").rows[0]


def seeds(archive):
    return [(s["url"], s["scope"], s["label"], s["note"]) for s in shown(archive)["seeds"]]


def test_a_collection_is_described_and_changed_field_by_field(archive):
    about = ["--title", "Eleições  2026", "--description", "Um.\r\nDois.", "--rights", "CC BY"]
    subjects = ["--subject", "Eleições", "--subject", "Partidos"]
    run(archive, "collections", "add", "Eleições 2026", "a.pt", *about, *subjects, "--every=6h")
    (listed,) = run(archive, "collections", "--json").rows
    assert (listed["name"], listed["title"]) == ("eleicoes-2026", "Eleições 2026")
    assert (listed["seeds"], listed["published"]) == (["https://a.pt/"], None)
    assert "eleicoes" not in listed["series"]

    run(archive, "collections", "edit", "eleicoes-2026", "--every=", "--subject=", "--max-pages=9")
    changed = shown(archive, "eleicoes-2026")
    assert (changed["every"], changed["subjects"], changed["max_pages"]) == ("", [], 9)
    assert (changed["description"], changed["rights"]) == ("Um.\nDois.", "CC BY")
    assert "Eleições 2026" in run(archive, "collections", "show", "eleicoes-2026").out
    assert "no collection" in run(archive, "collections", "edit", "eleicoes", status=1).err


def test_a_seed_is_one_seed_under_any_spelling(archive):
    run(archive, "collections", "add", "e", "a.pt", "b.pt/x.html", "--note=Pedido")
    run(archive, "collections", "add", "e", "http://www.a.pt", "--scope=domain", "--label=A")
    assert seeds(archive) == [
        ("http://www.a.pt/", "domain", "A", "Pedido"),
        ("https://b.pt/x.html", "page", "", "Pedido"),
    ]
    run(archive, "collections", "remove", "e", "A.pt")
    assert "no seed" in run(archive, "collections", "remove", "e", "a.pt", status=1).err
    assert len(seeds(archive)) == 1


@pytest.mark.parametrize(
    "content",
    [
        'url,scope,label,note\na.pt,page,Câmara,"Sim, já"\nb.pt,,,\n'.encode(),
        "Lista\r\n\r\nNome;URL;Âmbito;Notas\r\nCâmara;a.pt;Página;Sim, já\r\n;b.pt\r\n".encode(
            "cp1252"
        ),
        "Notes\tTitle\tScope\tSeed\nSim, já\tCâmara\tPAGE\ta.pt\n\t\t\tb.pt\n".encode("utf-16"),
    ],
    ids=["csv", "excel", "tabs"],
)
def test_a_table_gives_each_seed_its_details(archive, tmp_path, content):
    (tmp_path / "seeds.csv").write_bytes(content)
    run(archive, "collections", "add", "e", tmp_path / "seeds.csv")
    assert seeds(archive) == [
        ("https://a.pt/", "page", "Câmara", "Sim, já"),
        ("https://b.pt/", "site", "", ""),
    ]


def test_wrong_input_changes_nothing_and_says_why(archive, tmp_path):
    (tmp_path / "long.txt").write_text("".join(f"s{n}.pt\n" for n in range(MAX_SEEDS + 1)))
    (tmp_path / "scope.csv").write_text("url,scope\na.pt,site\nb.pt,all\n")
    for arguments, cause in [
        (["../e"], "cannot name a collection"),
        (["e", "--every=often"], "not a length of time"),
        (["e", "--until=soon"], "not a date"),
        (["e", "--max-pages=0"], "not a number"),
        (["e", "--max-bytes=much"], "not a size"),
        (["e", "--title", "x" * 301], "too long"),
        (["e", "https://ana:segredo@a.pt/"], "has a password"),
        (["e", tmp_path / "long.txt"], "at most 10,000 seeds"),
        (["e", tmp_path / "scope.csv"], "line 3: 'all' is not a scope"),
    ]:
        said = run(archive, "collections", "add", *arguments, status=2).err
        assert cause in said and "segredo" not in said
    assert run(archive, "collections", "--json").rows == []


def test_a_deleted_collection_gives_up_its_name_but_not_its_crawls(archive):
    run(archive, "collections", "add", "e", "a.pt", "--every=1d")
    series = shown(archive)["series"]
    assert "belongs" in run(archive, "collections", "add", "f", "--series", series, status=2).err
    assert run(archive, "run-due", "--list", "--json").rows[0]["job"] == "collection:e"
    run(archive, "collections", "delete", "e")
    assert run(archive, "run-due", "--list", "--json").rows == []
    run(archive, "collections", "add", "e")
    assert shown(archive)["series"] != series and seeds(archive) == []


def test_a_schedule_ends_on_its_last_day(archive):
    run(archive, "collections", "add", "e", "a.pt", "--every=1d", "--until=2001-05")
    assert run(archive, "run-due", "--list", "--json").rows == []


def test_nominations_are_accepted_or_declined_once(archive):
    run(archive, "collections", "add", "e", "old.pt", "--note=Nossa")
    for address in ("novo.pt", "https://www.old.pt", "https://spam.com/x"):
        nominations.add(archive.storage, address, "Vai fechar", "e" if "novo" in address else "")
    new, old, spam = (row["id"] for row in run(archive, "nominations", "--json").rows)
    run(archive, "nominations", "accept", new)
    assert "--collection" in run(archive, "nominations", "accept", old, status=2).err
    run(archive, "nominations", "accept", old, "--collection=e")
    run(archive, "nominations", "decline", spam, "--reason=Publicidade")
    assert "decided" in run(archive, "nominations", "accept", spam, status=1).err

    kept, added = seeds(archive)
    assert kept == ("https://old.pt/", "site", "", "Nossa")
    assert added[:2] == ("https://novo.pt/", "site") and added[3].endswith("Vai fechar")
    decided = run(archive, "nominations", "--decided", "--json").rows
    assert [(row["state"], row["collection"], row["remark"]) for row in decided] == [
        *[("accepted", "e", "")] * 2,
        ("declined", "", "Publicidade"),
    ]
    assert run(archive, "nominations", "--json").rows == []
