"""The suite's own judgement: it must notice each way in which a result can be wrong."""

import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan

from tests.conformance import case
from tests.conformance.compare import mismatch
from tests.conformance.elements import Type, cast


@pytest.mark.parametrize(
    ("got", "want", "tolerance", "is_right"),
    [
        ([1, nan, -inf, -0.0], [1, nan, -inf, -0.0], 0, True),
        ([inf], [1e300], 0, True),
        ([1.0001, nan], [1, nan], 1e-4, True),
        ([0.0], [-0.0], 0, False),
        ([1 + 2**-23], [1], 0, False),
        ([1.001, inf], [1, inf], 1e-4, False),
        ([1, nan], [1, 2], 1e9, False),
        ([1, 2], [1, nan], 1e9, False),
        ([1, inf], [1, -inf], 1e9, False),
        (2, 3, 1e-4, False),
    ],
)
def test_floats(got, want, tolerance, is_right):
    problem = mismatch(np.array(got, float), np.array(want, float), "f32", tolerance)
    assert (problem is None) == is_right


def test_integers_are_exact_whatever_the_tolerance():
    assert mismatch(np.array([-56]), np.array([200]), "i8", 0) is None
    assert mismatch(np.array([2**62]), np.array([2**62 + 1]), "i64", 1)


def test_bfloat16_agrees_with_ml_dtypes(tmp_path):
    bits = np.random.default_rng(0).integers(0, 0x7F800001, 10007, dtype=np.uint32)
    values = np.concatenate([bits, bits & 0xFFFF8000]).view(np.float32)
    theirs = values.astype(ml_dtypes.bfloat16)
    ours = cast(values.astype(np.float64), "bf16")
    np.testing.assert_array_equal(ours, theirs.astype(np.float64))
    type_ = Type(values.shape, "bf16")
    assert type_.encode(ours).tobytes() == theirs.tobytes()
    np.save(tmp_path / "x.npy", theirs)
    np.testing.assert_array_equal(type_.load(tmp_path / "x.npy"), ours)


def test_a_missing_or_mistyped_output_is_wrong(tmp_path):
    [transpose] = case.find(["workloads/transpose.odd"])
    [want] = transpose.expected(transpose.inputs())
    [path] = transpose.output_paths(tmp_path)
    assert "No such file" in transpose.judge([path], [want])
    np.save(path, want)
    assert "float64" in transpose.judge([path], [want])
    np.save(path, want.astype(np.float32))
    assert transpose.judge([path], [want]) is None


def test_a_misspelt_directive_is_refused():
    with pytest.raises(ValueError, match="KERNEL"):
        list(case.parse("typo", "// KERNEL: 1\n"))
