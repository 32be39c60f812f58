"""Calls on arrays in host memory, on every device."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import drykiln
from tests.conformance import safetensors

assert_equal = np.testing.assert_array_equal

TYPES = {
    "i1": np.bool_,
    "i4": ml_dtypes.int4,
    "ui4": ml_dtypes.uint4,
    "i8": np.int8,
    "ui16": np.uint16,
    "index": np.int64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}


@pytest.fixture(params=["sim", "vulkan", "cpu", "cuda"])
def program(request, model):
    return drykiln.load(model, request.param)


@pytest.fixture
def simulated(model):
    return drykiln.load(model, "sim")


def identities(spell):
    """A program with an entry for each of `TYPES` that gives its argument back."""
    text = "".join(
        f'func.func @"e{at}"(%x: {spell(it)}) -> {spell(it)} {{ return %x : {spell(it)} }}\n'
        for at, it in enumerate(TYPES)
    )
    program = drykiln.load(drykiln.compile(text, device="sim"), "sim")
    return {name: program.entry(f"e{at}") for at, name in enumerate(TYPES)}


def test_one_result_is_an_array_and_more_are_a_tuple(program, draw):
    for rows in (3, 0, 37):
        x, y = draw(rows, 5), draw(rows, 5)
        difference = program(x, y)
        assert (difference.shape, difference.dtype) == ((rows, 5), np.int32)
        assert_equal(difference, x - y)
        assert_equal(np.from_dlpack(difference), x - y)
        total, product = program.entry("both")(difference, y)
        assert_equal(total, x)
        assert_equal(product, (x - y) * y)


def test_any_memory_is_read_rightly(simulated, draw):
    x, y = draw(3, 5), draw(3, 5)
    misaligned = np.frombuffer(b"." + x.tobytes(), np.int32, offset=1).reshape(3, 5)
    fields = np.zeros((3, 5), [("tag", "i1"), ("value", "i4")])
    fields["value"] = x
    views = (draw(5, 3).T, draw(6, 10)[::-2, 1::2], np.broadcast_to(draw(5), (3, 5)))
    for view in (*views, misaligned, fields["value"], x.astype(">i4")):
        assert_equal(simulated(view, y), view - y)


def test_every_type_crosses_both_ways():
    values = np.random.default_rng(0).integers(-8, 8, (5, 3))
    for name, entry in identities(lambda it: f"tensor<3x5x{it}>").items():
        x = (values + 1j * values[::-1] if "complex" in name else values).astype(TYPES[name]).T
        got = np.asarray(entry(entry(x)))
        assert got.dtype == x.dtype
        assert got.tolist() == x.tolist()
        if "i4" not in name:
            assert entry(x, out=[np.zeros((3, 5), x.dtype)])[0].tolist() == x.tolist()


def test_a_number_takes_the_type_of_its_argument():
    entries = identities(str)
    for name, entry in entries.items():
        kind = np.dtype(TYPES[name])
        for number in {"f": (0.3, -7), "b": (0.3, -7), "c": (0.3 - 2j, 4)}.get(name[0], (True, 0)):
            assert entry(number).item() == kind.type(number).item()
            assert entry(kind.type(number)).item() == kind.type(number).item()
    assert [int(entries["i8"](it)) for it in (-128, 255)] == [-128, -1]
    assert int(entries["index"](entries["index"](-(2**62)))) == -(2**62)
    refused = [("i8", 256), ("i8", -129), ("i8", 1.0), ("ui16", -1), ("i1", 2), ("f32", 1j)]
    for name, number in [*refused, ("index", 2**200)]:
        with pytest.raises(drykiln.Error, match=f"argument 0 of @e.* must be {name}, and is"):
            entries[name](number)


def test_a_result_reads_as_a_numpy_array(simulated, draw):
    x, y = draw(3, 5), draw(3, 5)
    got, want = simulated(x, y), x - y
    assert_equal(2 * got + x, 2 * want + x)
    assert_equal(got.T @ got, want.T @ want)
    assert_equal(np.concatenate([got, got]), np.tile(want, (2, 1)))
    assert_equal(pickle.loads(pickle.dumps(got)), want)
    assert (len(got), got[1, 2], got.argmax(), str(got)) == (
        3,
        want[1, 2],
        want.argmax(),
        str(want),
    )
    np.asarray(got)[:] = 0
    np.from_dlpack(got)[:] = 0
    with pytest.raises(TypeError):
        got += 1
    with pytest.raises(AttributeError):
        got.sort()
    assert_equal(got, want)


def test_results_go_into_out(program, draw):
    x, y = draw(3, 5), draw(3, 5)
    want = x + y, x * y
    total, product = program.entry("both")(x, y, out=[x, None])
    assert total is x
    assert_equal((x, product), want)
    assert program(y, y, out=(product,))[0] is product
    assert not product.any()


def test_a_loop_keeps_its_cache_on_the_device(program, draw):
    step, rows, first = program.entry("step"), draw(7, 5), np.zeros((7, 5), np.int32)
    cache = first
    for at, row in enumerate(rows):
        earlier, (cache, square) = cache, step(cache, row, at)
        assert_equal(square, row * row)
    assert_equal(cache, rows)
    assert not first.any()
    assert earlier.is_donated
    with pytest.raises(drykiln.Error, match="argument 0 of @step was donated to an earlier call"):
        step(earlier, rows[0], 0)


def test_a_donated_array_is_written_in_place(model, draw):
    program = drykiln.load(model, profile=True)
    cache = program.upload(draw(7, 5))
    cache, _ = program.entry("step")(cache, draw(5), 3)
    assert program.entry("step")(cache, draw(5), 4, out=[cache, None])[0] is cache
    requested = sum(it["global_bytes_requested"] for it in program.take_profile()["kernels"])
    # One copy of the cache would read and write more.
    assert 0 < requested < 2 * cache.nbytes


def test_donation_never_changes_a_result(program, draw):
    update, x, y = program.entry("update"), draw(3, 5), draw(3, 5)
    twice = program.upload(x)
    assert_equal(update(twice, twice), (2 * x, 0 * x))
    a, b = program.upload(x), program.upload(y)
    update(a, b, out=[b, a])
    assert_equal((b, a), (x + y, x - y))


def test_a_refused_call_leaves_a_donated_array(simulated, draw):
    want = draw(7, 5)
    cache = simulated.upload(want)
    with pytest.raises(drykiln.Error, match="argument 1 of @step must be tensor<5xi32>"):
        simulated.entry("step")(cache, simulated.upload(draw(4)), 0)
    assert_equal(cache, want)


def test_arrays_cross_between_programs_and_devices(program, simulated, draw):
    x, y = draw(3, 5), draw(3, 5)
    assert_equal(program(simulated(x, y), program.upload(simulated.upload(y))), x - 2 * y)


def test_a_failed_check_raises_from_its_call(program, draw):
    gather, table, indices = program.entry("gather"), draw(5), draw(5) % 5
    with pytest.raises(drykiln.Error, match=r"model\.mlir:\d+:\d+: .*out of"):
        gather(table, indices + 3)
    assert_equal(gather(table, indices), table[indices])


def test_wrong_arguments_are_refused(simulated, draw):
    x = draw(3, 5)
    for arguments, message in [
        ((x,), r"takes 2 argument\(s\), and was given 1"),
        (
            (x, x.astype("f")),
            r"argument 1 of @main must be tensor<\?x5xi32>, and is tensor<3x5xf32>",
        ),
        ((x, x.T), "and is tensor<5x3xi32>"),
        ((x, x[:2]), r"model\.mlir:5:17: sizes must agree"),
        ((x.tolist(), x), "argument 0 of @main cannot be used: it is of type list"),
        ((x, x.astype(object)), "drykiln has no type for object"),
    ]:
        with pytest.raises(drykiln.Error, match=message):
            simulated(*arguments)
    with pytest.raises(drykiln.Error, match="has no streams"):
        simulated(x, x, stream=64)
    with pytest.raises(drykiln.Error, match="there is no entry @other; the entries are @main, "):
        simulated.entry("other")


def test_wrong_buffers_are_refused_before_any_is_written(simulated, draw):
    x, good, frozen = draw(3, 5), np.zeros((3, 5), np.int32), draw(3, 5)
    frozen.flags.writeable = False
    for bad, message in [
        (frozen, "read-only"),
        (draw(5, 3).T, "must be contiguous"),
        (x.astype(">i4"), "native order"),
        (draw(4, 5), "must be tensor<3x5xi32>, and is tensor<4x5xi32>"),
        (x.astype("f"), "and is tensor<3x5xf32>"),
        (good, "overlaps"),
        (7, "not an array"),
    ]:
        with pytest.raises(drykiln.Error, match=f"the buffer for result . of @both .*{message}"):
            simulated.entry("both")(x, x, out=[good, bad])
    with pytest.raises(drykiln.Error, match="an item for each of the 2 result"):
        simulated.entry("both")(x, x, out=[good])
    assert not good.any()


def test_weights_come_from_files_or_from_arrays(tmp_path, draw):
    library = drykiln.compile(
        """
        ml_program.global private @w(#ml_program.extern : tensor<7xi32>) : tensor<7xi32>
        func.func @main(%x: tensor<7xi32>) -> tensor<7xi32> {
          %w = ml_program.global_load_const @w : tensor<7xi32>
          %y = arith.muli %x, %w : tensor<7xi32>
          return %y : tensor<7xi32>
        }""",
        "sm_80",
    )
    x, w = draw(7), draw(14)[::2]
    file = safetensors.save(tmp_path / "w/model.safetensors", {"w": w})
    for weights in (str(file), [file], file.parent, {"w": w}, drykiln.Weights(file)):
        assert_equal(drykiln.load(library, "sim", weights)(x), x * w)
    with pytest.raises(drykiln.Error, match=r"needs weight `w`.*`weights=`"):
        drykiln.load(library, "sim")


def test_the_simulator_looks_for_faults_unless_told_not_to():
    library = drykiln.compile(
        """
        func.func @main(%m: memref<1xindex>) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c64 = arith.constant 64 : index
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
            memref.store %tx, %m[%c0] : memref<1xindex>
            gpu.terminator
          }
          return
        }""",
        "sm_80",
    )
    with pytest.raises(drykiln.Error, match=r"<stdin>:8:.*race"):
        drykiln.load(library, "sim")(np.zeros(1, np.int64))
    assert drykiln.load(library, "sim", sanitize=False)(np.full(1, -1)).item() in range(64)


def test_a_device_or_a_target_that_is_not_there_is_refused(model):
    for options, message in [
        ({"device": "tpu"}, "unknown device `tpu`"),
        ({"device": "cuda:7"}, "there is no device cuda:7"),
        ({"target": "sm_90a"}, "holds code for sm_80, vulkan, cpu, and not sm_90a"),
        ({"device": "cpu", "profile": True}, "only the simulator has a profile"),
    ]:
        with pytest.raises(drykiln.Error, match=message):
            drykiln.load(model, **options)
