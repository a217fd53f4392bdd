import pytest

from benchmarks.memory import CASES, LIMIT, measure


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_model_of_over_2_gb_stays_within_the_memory_limit(name, tmp_path):
    size, peaks = measure(CASES[name], tmp_path)
    assert size > 2e9
    assert max(peaks.values()) <= LIMIT * size
    assert not any(tmp_path.iterdir())
