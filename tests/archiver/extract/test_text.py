import random

import pytest

from archiver.extract import language
from archiver.extract.fingerprint import fingerprint
from archiver.extract.parsing import MarkupQuality, parse
from archiver.extract.text import TextFields
from tests.support.tools import real_site

PORTUGUESE = "Os pescadores saíram cedo para o mar e voltaram ao fim da tarde com as redes cheias."
GALICIAN = "Os mariñeiros saíron cedo ao mar e volveron á tardiña, que xa non é pouco."
SPANISH = "Los pescadores salieron temprano al mar y volvieron por la tarde con las redes llenas."


def page(html, mime="text/html"):
    return parse(html.encode(), mime, "utf-8")


def test_a_page_is_read_into_its_fields():
    html = """<title> O\n título </title><meta name=Description content="Resumo">
        <meta name=keywords content=chave>
        <nav><a href=/>Início</a><a href=/b>Contactos</a></nav><h1>Cabeçalho</h1>
        <p>Um  <strong>forte</strong>, e ele<span>ição</span>.<br>Linha<table><tr><td>a<td>b</table>
        <div id=footer>Rodapé</div>"""
    assert page(html).text_fields == TextFields(
        title="O título",
        body="Cabeçalho\nUm forte, e eleição.\nLinha\na\nb",
        headings="Cabeçalho forte",
        menus="Início Contactos Rodapé",
        meta="Resumo chave",
    )


def test_links_with_nothing_between_them_are_different_words():
    html = "<div><a href=/1>Cultura</a><a href=/2>Mundo</A><A\nHREF=/3>Pa</a>ís</div>"
    assert page(html).text_fields.body == "Cultura Mundo País"


@pytest.mark.parametrize(
    "invisible",
    [
        "<script>oculto</script>",
        "<style>oculto</style>",
        "<!-- oculto -->",
        "<template>oculto</template>",
        "<noindex><p hidden>oculto</p></noindex>",
        "<p hidden><script>oculto</script></p>",
        "<p style='position:absolute;left:-9999px'>oculto</p>",
        "<p style='font-size:0px'>oculto</p>",
        "<style>.seo, #x { left: -9999px }</style><p class='a seo'>oculto</p><p id=x>oculto</p>",
        "<noindex>oculto</noindex>",
        "<!--noindex-->oculto<!--/noindex-->",
        "<!--googleoff: index-->oculto<!--googleon: index-->",
        "<p class='a robots-nocontent'>oculto</p>",
        "<svg><title>oculto</title></svg>",
    ],
)
def test_hidden_text_is_left_out(invisible):
    assert page(f"<p>antes</p>{invisible}<p>depois</p>").text_fields == TextFields(
        body="antes\ndepois"
    )


@pytest.mark.parametrize(
    "collapsed",
    [
        "<p hidden>sim <b hidden>senhor</b></p>",
        "<h2 style='color:red; DISPLAY : none'>sim senhor</h2>",
        "<nav style='visibility:hidden'><p>sim</p><p>senhor</p></nav>",
        "<style>.tab, #x { display: none }</style><p class='a tab'>sim</p><p id=x>senhor</p>",
        "<noscript><div>sim</div><div>senhor</div></noscript>",
    ],
)
def test_text_that_a_reader_can_open_is_kept_apart(collapsed):
    assert page(f"<p>antes</p>{collapsed}<p>depois</p>").text_fields == TextFields(
        body="antes\ndepois", hidden="sim senhor"
    )


@pytest.mark.parametrize(
    "html",
    [
        "<p style='font-size:0.8em;opacity:0'>visto",
        "<ul style='font-size:0'><li style='font-size:1rem'>visto",
        "<body style='display:none' class=menu>visto",
        "<div class=sidebar><article>visto</article></div>",
        "<frameset><noframes><p>visto</p></noframes></frameset>",
        "<style>@media print { .a { display: none } }</style><p class=a>visto",
        "vis\xadto",
    ],
)
def test_what_only_looks_hidden_or_like_a_menu_is_kept(html):
    assert page(html).text_fields.body == "visto"


def test_xhtml_keeps_its_text_after_a_self_closed_script():
    xhtml = '<html><head><script src="a.js"/></head><body>visto</body></html>'
    assert page(xhtml, "application/xhtml+xml").text == "visto"


def test_a_feed_is_read_without_its_markup():
    rss = """<rss><channel><title>Diário</title><item><title>Cheia &amp; vento</title>
        <description>&lt;p&gt;O rio &amp;eacute; largo&lt;/p&gt;</description></item>
        <item><content:encoded><![CDATA[<b>Seca</b><script>x()</script>]]></content:encoded>"""
    assert page(rss, "text/xml").text_fields == TextFields(
        title="Diário", body="Diário\nCheia & vento\nO rio é largo\nSeca", headings="Cheia & vento"
    )


@pytest.mark.parametrize(
    "opening", ["<div>", "<ul><li>", "<table><td>", "<p><b id={}>", "<span><p></b>", "<div></span>"]
)
def test_endless_nesting_keeps_its_words_and_links(opening):
    html = "".join(opening.format(n) for n in range(60_000)) + "<a href=/x>fundo</a>"
    assert (page(html).text, page(html).links[0].url) == ("fundo", "/x")


def test_a_tag_with_endless_attributes_is_passed_over():
    html = "<p " + " ".join(f"a{n}='>'" for n in range(300_000)) + ">fundo"
    assert page(html).text == "fundo"


def test_comparisons_in_a_long_script_are_not_taken_for_nesting():
    html = f"<script>{'if(i<n&&f>1)g();' * 10_000}</script><div hidden>oculto</div>visto"
    assert page(html).text == "visto"


def test_facts_for_reports():
    html = "<!DOCTYPE  html>\n<html lang=pt-PT><img src=a><img alt=''><script src=a></script>"
    assert page(html).quality == MarkupQuality("html", images=2, images_without_alt=1, scripts=1)
    assert page(html).declared_language == "pt-PT"
    assert page("<p>a").quality == MarkupQuality(None, 0, 0, 0)


@pytest.mark.parametrize("detector", ["both", "cld2", "langdetect"])
def test_the_text_decides_the_language_and_the_label_only_where_it_is_short(detector):
    assert page(f"<html lang=en>{PORTUGUESE}\x01\x9f").language(detector) == "pt"
    assert page(f"<html lang=pt>{SPANISH}").language(detector) == "es"
    assert page("<html lang=pt-BR>Hello").language(detector, "es") == "pt"
    assert page("Hello").language(detector, "es, en") == "es"
    assert page("1234 " * 50).language(detector) is None


def test_galician_is_not_taken_for_portuguese():
    assert language.detect(GALICIAN) == "gl"


@pytest.mark.parametrize("code", ["pt", "es", "en", "ro"])
def test_real_pages_are_in_their_editions_language(code):
    paths = sorted(real_site(f"doc/installation-guide-amd64/{code}").glob("*.html"))
    pages = [parse(path.read_bytes(), "text/html") for path in random.Random(1).sample(paths, 40)]
    # Some chapters were left in English.
    judged = [page.language() for page in pages]
    assert set(judged) <= {code, "en"} and judged.count(code) >= 34


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("São 09:15:02 em Lisboa", "São 23:59:59 em Lisboa"),
        ("Gerado 2020-01-31T10:00:00Z.", "Gerado 2020-02-01T09:00:10Z."),
        ("Hoje é 31/01/2020 10:00", "Hoje é 01/02/2020 9:01"),
        ("Sessão 3f2a9c0d1b7e4a55aa01", "Sessão 77bc01d2e3f4a5b6c7d8"),
        ("id=550e8400-e29b-41d4-a716-446655440000", "id=123e4567-e89b-12d3-a456-426614174000"),
        ("Gerada em 0.042 s, 1700000000", "Gerada em 0.107 s, 1700000999"),
    ],
)
def test_the_fingerprint_ignores_clocks_and_tokens(before, after):
    assert fingerprint(before) == fingerprint(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Custa 10,50 €", "Custa 12,50 €"),
        ("Prazo: 31/01/2020", "Prazo: 28/02/2020"),
        ("2-1", "3-1"),
    ],
)
def test_the_fingerprint_sees_a_changed_price_date_or_score(before, after):
    assert fingerprint(before) != fingerprint(after)
