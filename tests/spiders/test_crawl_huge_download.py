import pytest

from benchmarks.download import peak_memory


@pytest.mark.slow
def test_a_2_gb_download_adds_under_100_mb_of_memory(tmp_path):
    assert peak_memory(tmp_path / "large", 2000) - peak_memory(tmp_path / "small", 1) < 100
