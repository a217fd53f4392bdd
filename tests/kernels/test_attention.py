"""EncoderAttend, Store and Attend against NumPy."""

import numpy as np
import pytest

from tests.support.operators import normal, run, softmax

SHAPES = pytest.mark.parametrize(
    ("heads", "size"), [(1, 1), (3, 7), (2, 32), (2, 48), (2, 64), (2, 88)]
)
REACH = pytest.mark.parametrize("reach", [0, 5])
SCALE = 0.3


def attention(queries, keys, values, heads, bias):
    """The queries stand at the last of the keys' positions."""
    q, k, v = (
        x.reshape(len(x), heads, -1).swapaxes(0, 1).astype(float) for x in (queries, keys, values)
    )
    scores = q @ k.swapaxes(1, 2) * SCALE
    if bias is not None:
        reach, places = len(bias) // 2, np.arange(len(keys))
        distances = places[-len(queries) :, None] - places
        scores += bias[distances.clip(-reach, reach) + reach].transpose(2, 0, 1)
    return (softmax(scores) @ v).swapaxes(0, 1).reshape(len(queries), -1)


def read(records, size):
    """[heads, tokens, record] -> keys and values, each [tokens, heads * size]."""
    padded = (records.shape[2] - 8) // 2
    scales = records[:, :, 2 * padded :].copy().view(np.float32)
    parts = (records[:, :, n * padded :][:, :, :size] * scales[:, :, n, None] for n in (0, 1))
    return [part.swapaxes(0, 1).reshape(records.shape[1], -1) for part in parts]


def bias_for(reach, heads):
    return normal(2 * reach + 1, heads) if reach else None


@SHAPES
@REACH
def test_the_encoder_attends_within_each_sentence(heads, size, reach):
    lengths = np.array([1, 17, 3, 16, 38], np.int32)
    projected, bias = normal(lengths.sum(), 3 * heads * size), bias_for(reach, heads)
    found = run("EncoderAttend", projected, lengths, bias, heads=heads, scale=SCALE)
    sentences = np.split(projected, lengths.cumsum()[:-1])
    expected = [attention(*np.split(rows, 3, axis=1), heads, bias) for rows in sentences]
    np.testing.assert_allclose(found, np.vstack(expected), atol=2e-5)


@SHAPES
def test_records_are_within_half_a_step(heads, size):
    projected = normal(5, 2 * heads * size) * np.float32([[1e-6], [1], [1e6], [0], [3]])
    found = np.hstack(read(run("Store", projected, heads=heads), size)).reshape(5, -1, size)
    exact = projected.reshape(found.shape)
    assert (np.abs(found - exact) <= np.abs(exact).max(axis=2, keepdims=True) / 127 * 0.501).all()


@SHAPES
@pytest.mark.parametrize("new", [1, 3])
def test_rows_attend_to_their_sources_slots(heads, size, new):
    random = np.random.default_rng(0)
    records = run("Store", normal(50, 2 * heads * size), heads=heads)
    keys, values = read(records, size)
    chosen = [random.permutation(50)[:length] for length in range(1, 36)]
    slots = np.int32([np.pad(row, (0, 35 - len(row)), constant_values=-1) for row in chosen])
    queries, cache = normal(35 * new, heads * size), np.stack([0 * records, records])
    found = run("Attend", queries, cache, slots, heads=heads, scale=SCALE, layer=1)
    rows = zip(np.split(queries, 35), chosen, strict=True)
    expected = [attention(query, keys[row], values[row], heads, None) for query, row in rows]
    np.testing.assert_allclose(found, np.vstack(expected), atol=2e-5)


@SHAPES
@REACH
@pytest.mark.parametrize(("past", "new"), [(0, 1), (0, 19), (16, 1), (31, 3)])
def test_new_tokens_are_stored_and_see_no_later_one(heads, size, reach, past, new):
    rows, length, bias = 3, past + new, bias_for(reach, heads)
    projected = normal(rows, length, 3 * heads * size)
    flat = projected.reshape(rows * length, -1)
    records = run("Store", flat[:, heads * size :].copy(), heads=heads)
    slots = np.random.default_rng(0).permutation(rows * length).astype(np.int32).reshape(rows, -1)
    cache = np.zeros((2, *records.shape), np.int8)
    cache[0][:, slots[:, :past]] = records.reshape(heads, rows, length, -1)[:, :, :past]

    fresh = projected[:, past:].reshape(rows * new, -1)
    found = run("Attend", fresh, cache, slots, bias, heads=heads, scale=SCALE, own=1)

    np.testing.assert_array_equal(cache[0][:, slots.ravel()], records)
    assert not cache[1].any()
    keys, values = (part.reshape(rows, length, -1) for part in read(records, size))
    expected = [
        attention(
            projected[row, at : at + 1, : heads * size],
            keys[row, : at + 1],
            values[row, : at + 1],
            heads,
            bias,
        )
        for row in range(rows)
        for at in range(past, length)
    ]
    np.testing.assert_allclose(found, np.vstack(expected), atol=2e-5)
