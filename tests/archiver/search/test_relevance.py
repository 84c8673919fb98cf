"""The benchmark of relevance, so that no change to the ranking makes it worse unnoticed."""

import pytest

from benchmarks import relevance
from benchmarks.harness import Bench


def test_ndcg_agrees_with_a_worked_example():
    # 1 + 3/log2(4), over the best order's 3 + 1/log2(3).
    assert relevance.ndcg([7, 8, 9], {7: 1, 9: 3}) == pytest.approx(2.5 / 3.63093)


@pytest.mark.slow
def test_ranking_matches_fts5_on_cranfield_and_a_title_finds_its_page(tmp_path):
    cranfield, titles = relevance.run(Bench(tmp_path, repeats=1, scale=0.05))
    assert cranfield.value >= 1
    assert titles.value >= 95
