"""Linear and Norm against NumPy in float64."""

import math

import numpy as np
import pytest

from tests.support.operators import normal, run
from toolkit.export.quantize.rounding import pack_nibbles, round_columns
from toolkit.export.storage.tiles import tile_scales
from toolkit.export.storage.weights import to_tiles

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
}


def int8(width, columns, table=False):
    """The operator's weights and scales, and the matrix that they stand for."""
    levels, scales = round_columns(normal(width, columns))
    weights = levels.T.copy() if table else to_tiles(levels)
    return weights, tile_scales(levels, scales), levels * scales.astype(float)


def int4(width, columns, groups):
    levels = np.random.default_rng(0).integers(-8, 8, (width, columns))
    packed, scales = pack_nibbles(levels, groups), normal(columns, groups)
    matrix = levels * scales.T.repeat(width // groups, axis=0).astype(float)
    return to_tiles(packed), tile_scales(packed, scales), matrix


def on_a_grid(rows, width):
    """Rows that 8 bits hold exactly, each with its own step and zero."""
    random = np.random.default_rng(0)
    levels = random.integers(256, size=(rows, width))
    levels[:, 0], levels[:, -1] = 0, 255
    zeros, steps = random.integers(256, size=(rows, 1)), 2.0 ** random.integers(-6, 3, (rows, 1))
    return ((levels - zeros) * steps).astype(np.float32)


def normed(rows, norm, gain, shift):
    rows = rows.astype(float)
    if norm == "layer":
        rows = rows - rows.mean(axis=1, keepdims=True)
    if norm != "none":
        rows = rows / np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + 0.1)
    return rows * gain + (0 if shift is None else shift)


def assert_exact(inputs, weights, scales, matrix):
    found = run("Linear", inputs, weights, scales, columns=matrix.shape[1])
    assert (np.abs(found - inputs @ matrix) <= 2e-6 * (np.abs(inputs) @ np.abs(matrix))).all()


def assert_rounded(found, expected):
    """Through an identity matrix, each value comes back within half a step of its row's grid."""
    spans = expected.max(axis=1, initial=0) - expected.min(axis=1, initial=0)
    assert (np.abs(found - expected) <= spans[:, None] / 255 * 0.501).all()


def identity(width):
    levels = np.eye(width, dtype=np.int8)
    return to_tiles(levels), tile_scales(levels, np.ones(width, np.float32))


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 6, 7, 11, 13, 33])
@pytest.mark.parametrize(("width", "columns"), [(2, 1), (37, 67), (64, 83), (46, 83), (131, 515)])
@pytest.mark.parametrize("table", [False, True])
def test_int8_products(rows, width, columns, table):
    assert_exact(on_a_grid(rows, width), *int8(width, columns, table))


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 6, 7, 8, 19])
@pytest.mark.parametrize(("width", "columns", "groups"), [(8, 3, 1), (72, 70, 3), (384, 191, 3)])
def test_4_bit_products(rows, width, columns, groups):
    assert_exact(on_a_grid(rows, width), *int4(width, columns, groups))


@pytest.mark.parametrize("rows", [1, 13])
@pytest.mark.parametrize("bits", [8, 4])
def test_rows_that_relu_leaves_nearly_empty(rows, bits):
    *weights, matrix = int8(383, 70) if bits == 8 else int4(384, 70, 3)
    random = np.random.default_rng(0)
    inputs = random.integers(256, size=(rows, len(matrix))).astype(np.float32)
    inputs[random.random(inputs.shape) < 0.96] *= -1
    inputs[:, -1], inputs[1:2] = 255, -1
    settings = {"columns": 70, "activation": "relu"}
    found = run("Linear", inputs, *weights, **settings)
    np.testing.assert_allclose(found, np.maximum(inputs, 0) @ matrix, rtol=1e-5, atol=0.01)
    # Among enough full rows, the same rows take the other path.
    crowded = run(
        "Linear", np.vstack([inputs, np.abs(inputs), np.abs(inputs)]), *weights, **settings
    )
    np.testing.assert_array_equal(crowded[:rows], found)


@pytest.mark.parametrize("width", [9, 64, 1030])
@pytest.mark.parametrize("share", [0.02, 0.2])
def test_large_inputs_that_relu_leaves_far_apart_do_not_saturate(width, share):
    levels = np.zeros((width, 70), np.int8)
    levels[::2] = np.resize([127, -127, 5], 70)  # which neighbours could not both have
    inputs = np.full((11, width), -1, np.float32)
    kept = np.random.default_rng(width).random(inputs[:, ::2].shape) < share
    inputs[:, ::2][kept], inputs[:, 0] = np.resize([255, 254, 2, 129, 128], kept.sum()), 255
    weights = to_tiles(levels), tile_scales(levels, np.ones(70, np.float32))
    found = run("Linear", inputs, *weights, columns=70, activation="relu")
    np.testing.assert_array_equal(found, np.maximum(inputs, 0) @ levels)


@pytest.mark.parametrize("weight", [9, 15, 16, 17, 31, 32, 33, 64])
def test_runs_of_products_are_exact_on_both_sides_of_what_16_bits_hold(weight):
    signs = np.random.default_rng(weight).choice([-1, 1], (128, 70))
    levels = (weight * signs).astype(np.int8)
    # A row's extremes line up with one column's signs, or are opposed to them.
    inputs = np.where(np.hstack([signs[:, :9], -signs[:, 9:19]]).T > 0, 127, -128).astype("f")
    weights = to_tiles(levels), tile_scales(levels, np.ones(70, np.float32))
    np.testing.assert_array_equal(run("Linear", inputs, *weights, columns=70), inputs @ levels)


def test_the_largest_pairs_of_weights_do_not_saturate():
    levels = np.tile(np.array([[127, -127, 64, -64], [1, -1, 64, -64]], np.int8), (2048, 1))
    scales = np.ones(4, np.float32)
    inputs = np.full((11, 4096), 255, np.float32)
    assert_exact(inputs, to_tiles(levels), tile_scales(levels, scales), levels.astype(float))


@pytest.mark.parametrize("columns", [5, 64, 83])
@pytest.mark.parametrize("width", [21, 32])
def test_the_bias_and_residual_are_added(width, columns):
    inputs, (*weights, matrix) = on_a_grid(9, width) / 64, int8(width, columns)
    bias, residual = normal(columns), normal(9, columns)
    found = run("Linear", inputs, *weights, bias, residual, columns=columns)
    np.testing.assert_allclose(found, inputs @ matrix + bias + residual, atol=1e-4)


@pytest.mark.parametrize("width", [3, 16, 45])
@pytest.mark.parametrize(("norm", "shifted"), [("rms", False), ("layer", True), ("none", False)])
def test_norms(width, norm, shifted):
    inputs, gain = normal(10, width) + 2, normal(width)
    shift = normal(width, seed=1) if shifted else None
    expected, settings = normed(inputs, norm, gain, shift), {"norm": norm, "epsilon": 0.1}
    np.testing.assert_allclose(run("Norm", inputs, gain, shift, **settings), expected, atol=1e-5)
    operands = inputs, *identity(width), None, None, gain, shift
    assert_rounded(run("Linear", *operands, columns=width, **settings), expected)


@pytest.mark.parametrize("gated", [0, 1])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations(activation, gated):
    inputs = normal(9, 37 * (1 + gated)) * 3
    expected = ACTIVATIONS[activation](inputs[:, :37].astype(float))
    found = run("Linear", inputs, *identity(37), columns=37, activation=activation, gated=gated)
    assert_rounded(found, expected * inputs[:, 37:] if gated else expected)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_to_full_precision(activation):
    """A row of one value is not rounded."""
    inputs = np.append(np.linspace(-12, 12, 481), [-500, 500]).astype(np.float32)[:, None]
    found = run("Linear", inputs, *identity(1), columns=1, activation=activation)
    np.testing.assert_allclose(found, ACTIVATIONS[activation](inputs.astype(float)), 1e-6, 1e-6)


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_spoils_its_own_row_alone(fault):
    inputs, (*weights, _) = normal(3, 21), int8(21, 9)
    inputs[1, 17], inputs[2] = fault, 0
    found = run("Linear", inputs, *weights, columns=9)
    assert np.isfinite(found[0]).all() and np.isnan(found[1]).all() and not found[2].any()


@pytest.mark.parametrize("norm", ["rms", "layer"])
def test_a_norm_may_follow_a_residual_or_a_product(norm):
    inputs, (*weights, matrix) = on_a_grid(9, 21) / 64, int8(21, 70)
    residual, (gain, shift) = normal(9, 70), normal(2, 70)
    product, settings = (inputs @ matrix).astype(np.float32), {"norm": norm, "epsilon": 0.1}
    expected = normed(product + residual, norm, gain, shift)
    found = run("Norm", product, gain, shift, residual, **settings)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    operands = inputs, *weights, None, residual, gain, shift
    found = run("Linear", *operands, columns=70, norm_last=1, **settings)
    np.testing.assert_allclose(found, expected, atol=1e-4)
