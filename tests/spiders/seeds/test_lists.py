import gzip

import pytest

from archiver.errors import ArchiverError
from archiver.userfiles import lists
from spiders.seeds.lists import Seed, parse_seed, read_seeds, spellings

DOMAINS = ["https://alfa.pt/", "https://xn--ao-siap.pt/", "https://www.beta.com.pt/"]
PLAIN = "alfa.pt\nação.pt\nwww.beta.com.pt\n"
LAYOUTS = {
    "one a line": PLAIN,
    "untidy": '# 2026\n\n  ALFA.PT. \nalfa.pt\nAÇÃO.pt # accents\n"www.beta.com.pt";\n',
    "title and header": f"Lista de domínios de DNS.PT, 2026\n\nDomínio\n{PLAIN}",
    "commas": "id,domain,date\n1,alfa.pt,1.2.2020\n2,ação.pt,\n3,www.beta.com.pt,2020-01-01\n",
    "semicolons": "sep=;\nRegisto;;\nTitular;Domínio;E-mail\nSilva, Lda.;alfa.pt;a@b.pt\n;;\n"
    '"A ""Ação""; S.A.";ação.pt;c@d.pt\nBeta;www.beta.com.pt;\n',
    "tabs": "alfa.pt\t2020\nação.pt\t2021\nwww.beta.com.pt\t2022\n",
    "bars": "| domain | n |\n|---|---|\n| alfa.pt | 1 |\n| ação.pt | 2 |\n| www.beta.com.pt | 3 |",
    "ranked": "1  alfa.pt\n2  ação.pt\n10 www.beta.com.pt\n",
    "name servers first": "ns,domain\nns.x.com,alfa.pt\nns.x.com,ação.pt\nns.y.com,www.beta.com.pt",
    "name servers, no header": "alfa.pt,ns.x.com\nação.pt,ns.x.com\nwww.beta.com.pt,ns.x.com\n",
    "zone": "; zone\nalfa.pt. IN NS ns.x.com.\nação.pt. IN NS ns.x.com.\n"
    "www.beta.com.pt. IN NS ns.y.com.\n",
    "one line": "alfa.pt, ação.pt, www.beta.com.pt",
    "a cell of two lines": 'a,domain\n"Rua 1\nPorto",alfa.pt\nx,ação.pt\ny,www.beta.com.pt\n',
    "stray quotes": 'a,domain\n"Rua 1,alfa.pt\nx,ação.pt\n5" disk,www.beta.com.pt\n',
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path, problems = tmp_path / "seeds.txt", []
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [seed.url for seed in read_seeds([str(path)], problems.append)], problems

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_usual_layout_gives_the_same_seeds(read, layout):
    assert read(LAYOUTS[layout]) == (DOMAINS, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_usual_encoding_gives_the_same_seeds(read, encoding, pack):
    assert read(pack(PLAIN.replace("\n", "\r\n").encode(encoding))) == (DOMAINS, [])


def test_a_bad_line_is_reported_with_its_number_and_skipped(read):
    found, problems = read("http://a.pt/page#part\nhttp://[broken\n\nno such\nhttp://a.pt/other\n")
    assert found == ["http://a.pt/page", "http://a.pt/other"]
    assert len(problems) == 2
    assert "seeds.txt, line 2: 'http://[broken'" in problems[0] and "line 4" in problems[1]


def test_a_bad_first_line_is_not_taken_for_a_title(read):
    assert "line 1" in read("http://[broken\na.pt")[1][0]


def test_a_bad_line_just_below_the_header_is_reported(read):
    assert "line 2" in read("Domínio\nnot a domain\na.pt")[1][0]


def test_one_bad_name_in_a_line_of_many_loses_no_others(read):
    found, problems = read("a.pt, b.pt, oops, c.pt")
    assert len(found) == 3 and "'oops'" in problems[0]


def test_a_row_without_its_address_is_reported(read):
    found, problems = read("name,domain\nA,a.pt\nB,\nC,c.pt\n")
    assert found == ["https://a.pt/", "https://c.pt/"] and "line 3" in problems[0]


def test_separators_inside_urls_split_nothing(read):
    urls = ["http://a.pt/0,1,2.html", "http://a.pt/?id=1,2;3", "http://a.pt/x|y,z"]
    assert read("\n".join(urls)) == (urls, [])
    assert read("http://a.pt/two words")[0] == ["http://a.pt/two%20words"]


def test_a_table_of_urls_is_still_a_table(read):
    urls = ["http://a.pt/news", "http://b.pt/"]
    assert read("url,kind\nhttp://a.pt/news,x\nhttp://b.pt/,y")[0] == urls
    assert read("http://a.pt/news,x\nhttp://b.pt/,y")[0] == urls
    assert read("http://a.pt/news\tx\nhttp://b.pt/\ty")[0] == urls


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        ("HTTP://A.PT./x", Seed("http://a.pt/x")),
        ("*.a.pt", Seed("https://a.pt/", bare=True)),
        ("a.pt/news/", Seed("https://a.pt/news/", bare=True)),
        ("127.0.0.1:8000", Seed("http://127.0.0.1:8000/")),
        ("a.pt:8080/x", Seed("http://a.pt:8080/x")),
        *((bad, None) for bad in ["ana@a.pt", "ftp://a.pt", "12.5", "a..pt", "a b.pt", "/x", "pt"]),
        *((bad, None) for bad in ["mailto:a@a.pt", "12:30", "file:///a.pt", "a" * 64 + ".pt"]),
    ],
)
def test_addresses_are_read_as_people_write_them(text, seed):
    assert parse_seed(text) == seed


def test_a_bare_domain_is_tried_as_written_first():
    assert spellings("https://a.pt/") == (
        *("https://a.pt/", "https://www.a.pt/", "http://a.pt/", "http://www.a.pt/"),
    )
    assert spellings("https://www.a.pt/x")[:2] == ("https://www.a.pt/x", "https://a.pt/x")


def test_a_folder_named_after_a_site_does_not_hide_the_site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pt").mkdir()
    assert list(read_seeds(["a.pt"], print)) == [Seed("https://a.pt/", bare=True)]


@pytest.mark.parametrize("name", ["seeds.txt", "seeds.csv.gz", "lists/all", "./a.pt", "seeds"])
def test_a_missing_list_is_not_taken_for_a_domain(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ArchiverError, match="Cannot read the seed list"):
        next(read_seeds(["a.pt", name], print))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04rest", "spreadsheet"),
        (gzip.compress(PLAIN.encode())[:-9], "damaged gzip"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        (gzip.compress(b"a.pt\n" * 500_000), "Split it"),
    ],
    ids=["xlsx", "cut gzip", "picture", "too long"],
)
def test_what_is_no_list_is_refused_with_the_cause(read, monkeypatch, content, cause):
    monkeypatch.setattr(lists, "MAX_LIST_BYTES", 10**6)
    with pytest.raises(ArchiverError, match=cause):
        read(content)
