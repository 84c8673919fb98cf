"""What is read from a picture, and from the page around it."""

import io
from itertools import combinations

import pytest
from PIL import Image, PngImagePlugin

from archiver.extract.pictures import captions, decoding, fingerprints
from tests.support.pictures import drawn, encoded


def described(picture, kind="PNG", **options):
    return decoding.describe(encoded(picture, kind, **options))


def test_a_resized_copy_is_alike_and_another_picture_is_not():
    originals = [described(drawn(seed))["fingerprint"] for seed in range(8)]
    for seed, original in enumerate(originals):
        copy = described(drawn(seed, (120, 90)), "JPEG", quality=60)["fingerprint"]
        assert fingerprints.are_alike(original, copy)
        assert set(fingerprints.bands(original)) & set(fingerprints.bands(copy))
    assert not any(fingerprints.are_alike(*pair) for pair in combinations(originals, 2))
    assert fingerprints.bands(described(Image.new("RGB", (99, 99), "red"))["fingerprint"]) == []


def test_metadata_is_read_from_xmp_iptc_and_png():
    xmp = '<dc:subject><rdf:li>ré &amp; proa</rdf:li></dc:subject> photoshop:City="Faro"'
    assert described(drawn(1), "WEBP", xmp=xmp.encode())["metadata"] == "ré & proa; Faro"
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Title", "Farol")
    texts.add_text("Comment", "Created with GIMP")
    assert described(drawn(1), pnginfo=texts)["metadata"] == "Farol"
    caption = b"\x1c\x02\x78\x00\x06Lisboa"
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(caption).to_bytes(4) + caption + b"\0"
    segment = b"\xff\xed" + (len(block) + 2).to_bytes(2) + block
    assert described(drawn(1), "JPEG", extra=segment)["metadata"] == "Lisboa"


def test_a_photograph_is_turned_as_a_browser_turns_it():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(drawn(1), "JPEG", exif=exif)
    assert [decoding.describe(data)[side] for side in ("width", "height")] == ["300", "400"]
    assert Image.open(io.BytesIO(decoding.thumbnail(data))).size == (300, 400)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA", "I;16"])
def test_every_mode_has_a_thumbnail(mode):
    data = encoded(Image.new(mode, (960, 96)))
    thumbnail = Image.open(io.BytesIO(decoding.thumbnail(data)))
    assert (thumbnail.size, thumbnail.getpixel((9, 9))[0]) == ((480, 48), 255 * ("A" in mode))


def test_a_huge_or_truncated_picture_is_measured_and_not_decoded():
    huge = described(Image.new("1", (8000, 4000)))
    cut = decoding.describe(encoded(drawn(1))[:500])
    assert [(each["width"], each["fingerprint"]) for each in (huge, cut)] == [
        ("8000", ""),
        ("400", ""),
    ]


@pytest.mark.parametrize(
    ("html", "caption", "nearby"),
    [
        ("<p>antes</p><div><a><img src=a></a></div><p>depois", "", "antes depois"),
        ("<ul><li>fora<li><img src=a><h3>Título</h3>resumo<li><img src=b>", "", "Título resumo"),
        ("fora<h2>Um</h2>dentro<img src=a><h2>Dois</h2>fora", "", "Um dentro"),
        ("<div><img src=a><p class=wp-caption-text>Legenda</div>texto", "Legenda", "texto"),
        ("<img src=a><script>x</script><!--noindex-->y<!--/noindex--><!-- z -->sim", "", "sim"),
        ("<img src=a>" + "palavra " * 900, "", " ".join(["palavra"] * 37)),
    ],
)
def test_the_words_around_a_picture(html, caption, nearby):
    urls, words = next(captions.of_page(html.encode()))
    assert (urls, words.caption, words.nearby) == (["a"], caption, nearby)


def test_each_source_of_a_picture_gets_its_words():
    html = b'<picture><source srcset="a.webp 1x, b.webp 2x"><img src=c.jpg alt=Rio></picture>'
    ((urls, words),) = captions.of_page(html)
    assert (sorted(urls), words.alt) == (["a.webp", "b.webp", "c.jpg"], "Rio")
