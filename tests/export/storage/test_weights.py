import tracemalloc

import numpy as np

from toolkit.export.storage.weights import weight_file


def test_a_transposed_matrix_is_written_without_a_whole_copy(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit.export.storage.weights._BLOCK_BYTES", 100_000)
    matrix = np.random.default_rng(0).random((5003, 101), np.float32).T
    with weight_file(tmp_path / "weights") as file:
        tracemalloc.start()
        stored = file.add("matrix", matrix)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < matrix.nbytes / 4
    np.testing.assert_array_equal(stored.load(), matrix)
