import pytest

from spiders.qa.words import CapturedWords, words_of

TWELVE = "um dois três quatro cinco seis sete oito nove dez onze doze"


def seen(text, rendered):
    return CapturedWords(words_of(text), rendered)


def test_rendered_words_must_be_visible():
    assert seen(TWELVE, True).match("Um", "DOIS três", f"<p>{TWELVE}") == pytest.approx(3 / 12)


def test_words_of_the_html_may_be_hidden_unless_the_page_is_blank():
    assert seen(TWELVE, False).match("", "um", f"<p>um <div class=tab>{TWELVE}</div>") == 1
    assert seen(TWELVE, False).match("", "um", f"<p style='display: none'>{TWELVE}") == 1
    assert seen(TWELVE, False).match("", "um", f"<p>um<script>'{TWELVE}'</script>") < 0.1
    assert seen(TWELVE, False).match("", "", f"<p>{TWELVE}") == 0
    assert seen(TWELVE, False).match("", "erro", "<p>erro") == 0


def test_a_placeholder_that_a_script_replaces_is_no_loss():
    assert seen("A carregar, aguarde", False).match("", TWELVE, f"<p>{TWELVE}") == 1


def test_clocks_do_not_count_and_unspaced_text_counts_by_character():
    assert seen("agora 12:30", True).match("", "agora 17:45", "") == 1
    assert seen("国立図書", True).match("", "国立図", "") == 0.75
