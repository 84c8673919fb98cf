"""Audio, video, subtitles, PostScript, LaTeX, XML and archives, under labels that say nothing."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile

import pytest

from archiver.extract.extraction import Extractor
from archiver.extract.formats import archives
from archiver.extract.formats import recordings as tags
from archiver.settings.indexing import IndexSettings
from tests.support.documents import odt, pdf, zipped
from tests.support.recordings import TAGS, recordings
from tests.support.tools import program


@pytest.fixture(scope="module")
def read():
    with Extractor(IndexSettings()) as extractor:

        def read(body, mime="application/octet-stream"):
            body = body.encode() if isinstance(body, str) else body
            return extractor.read((body[n : n + 4096] for n in range(0, len(body), 4096)), mime)

        yield read


def words(document):
    return " ".join(document.prose.body.split())


@pytest.mark.parametrize(
    ("name", "mime"),
    {
        "a.mp3": "audio/mpeg",
        "a.m4a": "audio/mp4",
        "a.flac": "audio/flac",
        "a.opus": "audio/ogg",
        "a.wav": "audio/wav",
        "a.wma": "audio/x-ms-wma",
        "a.webm": "audio/webm",
        "v.mp4": "video/mp4",
        "v.mov": "video/quicktime",
        "v.mkv": "video/x-matroska",
        "v.webm": "video/webm",
        "v.ogv": "video/ogg",
        "v.avi": "video/x-msvideo",
        "v.wmv": "video/x-ms-wmv",
    }.items(),
)
def test_a_recording_gives_its_tags_and_its_tracks_decide_its_type(read, name, mime):
    document = read(recordings()[name], "text/plain")
    assert (document.mime, document.prose.title) == (mime, TAGS["title"])
    assert document.prose.body == "Amélia Tavares · Gravada em Aveiro"
    for length in (40, 300):
        assert read(recordings()[name][:length]).error is None


def test_tags_at_the_end_of_a_long_file_are_read_without_holding_its_middle(read, monkeypatch):
    monkeypatch.setattr(tags, "END_BYTES", 4096)
    video = recordings()["v.mp4"]
    assert video.index(b"moov") > 4 * 4096
    assert read(video).prose.title == TAGS["title"]


def test_a_label_alone_or_a_piece_of_a_stream_is_no_recording(read):
    assert read("Not found", "audio/mpeg").prose is None
    assert read(recordings()["init.mp4"], "video/mp4").prose is None
    assert read(recordings()["stream0.m4s"], "video/mp4").prose is None


@pytest.mark.parametrize("name", ["s.srt", "s.vtt", "s.ass", "s.ttml"])
def test_subtitles_give_their_words_alone(read, name):
    assert words(read(recordings()[name])) == "As salinas secam ao sol de agosto & de setembro"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_subtitles_in_other_charsets(read, encoding):
    text = "1\r\n00:00:01,000 --> 00:00:02,000\r\nA eleição não é amanhã\r\n"
    assert words(read(text.encode(encoding), "text/plain")) == "A eleição não é amanhã"


def test_postscript_from_groff(read):
    text = "The official files were away, a very awkward way of internationalization. " * 9
    source = f".ll 2i\n{text}\nelei\\[,c]\\[~a]o\n".encode()
    made = subprocess.run([program("groff"), "-Tps"], input=source, capture_output=True, check=True)
    document = read(made.stdout)
    assert (document.mime, words(document)) == ("application/postscript", f"{text}eleição")


def test_postscript_in_the_manner_of_dvips(read):
    source = (
        "%!PS-Adobe-2.0\n%%Title: a.dvi\nTeXDict begin 39158280 55380996 1000 600 600 (a.dvi)\n"
        "%%Page: 1 1\nTeXDict begin 1 0 bop 166 83 a Fa(The)28 b(\\014rst)f(w)n(a)-7 b(v)m(e)27 "
        "b(of)h(caf)n(\\023)-39 b(e)28 b(cul-)166 183 y(ture)p eop end"
    )
    assert words(read(source)) == "The first wave of café culture"


def test_postscript_in_the_manner_of_pdftops(read):
    source = "%!PS\n%Produced by poppler pdftops\n%%Page: 1 1\n72 700 Td (lo) [2.7 0 4.9 0] Tj "
    assert words(read(f"{source}25 TJm (w) [7 0] Tj -250 TJm (tide) [] Tj")) == "low tide"


def test_postscript_is_not_run(read):
    assert words(read("%!\n{} loop 9 9 moveto (Ol\\341 \\(mundo\\)) show")) == "Olá (mundo)"


def test_latex(read):
    document = read(
        r"""%!TEX program = pdflatex
        \documentclass{article}\usepackage[utf8]{inputenc}
        \title{Mar\'es}\author{Jo\~ao}\begin{document}\maketitle % a secret
        \section{Introdu\c{c}\~ao} A \emph{lua}~\cite{x} puxa o \href{http://a.pt}{\texttt{mar}}.
        \end{document}""",
        "text/plain",
    )
    assert (document.prose.title, document.prose.headings) == ("Marés", "Introdução")
    assert words(document) == "Marés João Introdução A lua puxa o mar."


def test_xml_gives_its_text_and_expands_no_entity(read):
    document = read(
        """<?xml version="1.0" encoding="iso-8859-1"?>
        <!DOCTYPE lei [<!ENTITY a "riso"><!ENTITY b "&a;&a;">]><lei n="a>b"><title>Águas</title>
        <artigo>Os <emphasis>r</emphasis>ios &amp;</artigo><!-- não --><n><![CDATA[<ribeiras>]]></n>
        &b;</lei>""".encode("latin-1"),
        "text/xml",
    )
    assert (document.mime, document.prose.title) == ("application/xml", "Águas")
    assert words(document) == "Águas Os rios & <ribeiras> &b;"


def test_an_svg_gives_the_text_that_it_draws_and_keeps_its_links(read):
    drawing = '<style>text{fill:red}</style><image href="a.png"/><path d="M0 0"/>'
    label = '<text><tspan y="1">Rio</tspan><tspan y="2">Vou</tspan><tspan>ga</tspan></text>'
    document = read(f"<svg><title>Mapa</title>{drawing}{label}</svg>")
    assert (words(document), document.links[0].url) == ("Mapa Rio Vouga", "a.png")
    assert read(f"<svg>{drawing}</svg>").prose is None


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def deflated(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


MEMBERS = {
    "a.html": b"<p>sardinha<script>code</script>",
    "broken.pdf": b"%PDF-1.4 nothing",
    "b.pdf": pdf("carapau"),
    "c.odt": odt("<text:p>robalo</text:p>"),
    "d.txt.gz": gzip.compress(b"dourada"),
    "e.png": b"\x89PNG\r\n\x1a\n",
}


@pytest.mark.parametrize(
    "pack",
    [deflated, tarred, *(lambda f, z=z: z.compress(tarred(f)) for z in (gzip, bz2, lzma))],
)
def test_an_archive_gives_the_names_and_texts_of_its_files(read, pack):
    expected = "a.html sardinha broken.pdf b.pdf carapau c.odt robalo d.txt.gz dourada e.png"
    assert words(read(pack(MEMBERS))) == expected


def test_archives_are_opened_to_a_depth_of_three(read):
    data = b""
    for level in ("four", "three", "two", "one"):
        data = zipped({"note": f"level-{level}", "inner": data})
    assert [w for w in words(read(data)).split() if "-" in w] == [
        "level-one",
        "level-two",
        "level-three",
    ]


ZEROS = bytes(11_000_000)


@pytest.mark.parametrize(
    "bomb",
    [
        lambda: gzip.compress(ZEROS) * 1000,
        lambda: bz2.compress(ZEROS) * 1000,
        lambda: deflated({"zeros": ZEROS}),
        lambda: deflated(dict.fromkeys(map(str, range(99)), gzip.compress(ZEROS[:2_000_000]))),
    ],
)
def test_a_bomb_is_refused_with_the_reason(read, bomb):
    assert read(bomb()).error == "refused: it unpacks to over 200 times its size"


def test_unpacking_stops_at_the_limits_of_size_and_time():
    data = deflated({"a": b"12345", "b": b"67890", "c": b"x"})
    within_size = archives.ArchiveFileReader(data, 7, float("inf")).members("application/zip")
    assert [content for _, _, content in within_size] == [b"12345", b"67", b""]
    assert len(list(archives.ArchiveFileReader(data, 99, 0).members("application/zip"))) == 1


def test_a_cut_archive_gives_what_it_has_and_a_packed_sitemap_gives_nothing(read):
    numbers = " ".join(map(str, range(9999))).encode()
    assert words(read(gzip.compress(tarred({"a": numbers}))[:-5000])).startswith("a 0 1 2")
    assert read(gzip.compress(b"<urlset><url><loc>http://a.pt/</loc></url></urlset>")).prose is None


def test_each_recording_of_a_page_gets_the_words_nearest_to_it(read):
    document = read(
        """<title>Rádio</title><nav>Menu</nav><p>Sobre nós</p>
        <h2>Fado</h2><p>De Coimbra<!--noindex--> segredo<!--/noindex--></p>
        <video title="Serenata"><source src="/ver?id=1"><track src="pt.vtt">Sem vídeo</video>
        <p>Em maio</p><h2>Outros</h2>
        <ul><li>Vira <a href="v.mp3">MP3</a> <a href="v.ogg">Ogg</a><li><a href="c.mp3">Chula</a>
        </ul>""",
        "text/html",
    )
    assert [reference[:3] for reference in document.media] == [
        ("/ver?id=1", "media", "Serenata · Fado De Coimbra Em maio · Rádio"),
        ("pt.vtt", "media-part", ""),
        ("v.mp3", "media", "MP3 · Vira Ogg · Rádio"),
        ("v.ogg", "media", "MP3 · Vira Ogg · Rádio"),
        ("c.mp3", "media", "Chula · Outros · Rádio"),
    ]
