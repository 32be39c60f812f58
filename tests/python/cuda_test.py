"""Calls on another library's CUDA or ROCm memory. The stand-in driver runs nothing until it must,
so a missing wait gives a wrong result."""

import ctypes
from ctypes import POINTER, PYFUNCTYPE, c_int, c_int32, c_void_p, py_object, pythonapi

import numpy as np
import pytest

import drykiln
from tests.runtime.on_cuda import DEVICE, GPU, IS_HIP, Cuda, Tensor

assert_equal = np.testing.assert_array_equal
NOT_READY = 600


class Lent:
    """A tensor of a library that has only DLPack 0, and whose work goes on `stream`."""

    def __init__(self, cuda, stream, array):
        self.cuda, self.stream = cuda, stream
        self.tensor = cuda.upload(np.zeros_like(array))
        # A DLManagedTensor with no deleter.
        self.managed = ctypes.create_string_buffer(ctypes.sizeof(Tensor) + 16)
        self.write(array)

    def write(self, array):
        self.cuda.write(self.tensor, array, self.stream)

    def read(self):
        return self.cuda.read(self.tensor, self.stream)

    def __dlpack_device__(self):
        return GPU, self.cuda.ordinal

    def __dlpack__(self, stream):
        # Each vendor has its own number for the default stream.
        assert stream != (1 if IS_HIP else 0)
        event = self.cuda.make("cuEventCreate", 0)
        self.cuda.cuEventRecord(event, self.stream)
        self.cuda.cuStreamWaitEvent(c_void_p(stream), event, 0)
        ctypes.memmove(self.managed, ctypes.addressof(self.tensor), ctypes.sizeof(Tensor))
        return pythonapi.PyCapsule_New(self.managed, b"dltensor", None)


@PYFUNCTYPE(c_int, py_object, POINTER(Tensor))
def describe(lent, tensor):
    tensor[0], Exchanged.current = lent.tensor, lent.stream.value
    return 0


@PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def current_stream(_device_type, _device_id, stream):
    stream[0] = Exchanged.current
    return 0


class Exchanged(Lent):
    """One of a library that has DLPack's table of C functions, as torch has."""

    table = (c_void_p * 7)(
        1, 0, 0, 0, 0, *(ctypes.cast(f, c_void_p) for f in (describe, current_stream))
    )
    # A capsule only points to its name.
    name = b"dlpack_exchange_api"
    __dlpack_c_exchange_api__ = pythonapi.PyCapsule_New(table, name, None)
    __dlpack__ = None


class Taken:
    """What a consumer that works on `stream` makes of a result."""

    def __init__(self, array, stream, **options):
        self.capsule = array.__dlpack__(stream=stream.value, **options)
        address = pythonapi.PyCapsule_GetPointer(py_object(self.capsule), b"dltensor")
        self.tensor = Tensor.from_address(address)


@pytest.fixture
def cuda():
    return Cuda()


@pytest.fixture
def stream(cuda):
    return cuda.stream()


@pytest.fixture
def program(model):
    return drykiln.load(model, DEVICE)


@pytest.fixture(params=[Lent, Exchanged])
def lend(request, cuda, stream):
    return lambda array: request.param(cuda, stream, array)


@pytest.fixture
def exchange(cuda, stream):
    return lambda array: Exchanged(cuda, stream, array)


def test_a_call_comes_between_the_librarys_own_work(program, lend, draw):
    x, y = draw(3, 5), draw(3, 5)
    lent, out = lend(x), lend(draw(3, 5))
    _, product = program.entry("both")(lent, y, out=[out, None])
    lent.write(draw(3, 5))
    assert_equal(out.read(), x + y)
    assert_equal(product, x * y)


def test_a_call_goes_on_a_named_stream(program, cuda, stream, draw):
    x, y, other = draw(3, 5), draw(3, 5), cuda.stream()
    lent = [Lent(cuda, stream, it) for it in (x, y, x)]
    program(*lent[:2], out=lent[2:], stream=other.value)
    assert cuda.status("cuStreamQuery", other) == NOT_READY
    assert_equal(cuda.read(lent[2].tensor, other), x - y)


def test_a_call_goes_on_the_default_stream(program, cuda, stream, draw):
    x, y = draw(3, 5), draw(3, 5)
    lent = [Lent(cuda, stream, it) for it in (x, y, x)]
    program(*lent[:2], out=lent[2:], stream=0)
    assert_equal(cuda.read(lent[2].tensor, None), x - y)


def test_only_a_call_with_checks_waits(program, cuda, stream, exchange, draw):
    x, table, indices = exchange(draw(3, 5)), draw(5), draw(5) % 5
    program(x, x)
    assert cuda.status("cuStreamQuery", stream) == NOT_READY
    with pytest.raises(drykiln.Error, match=r"model\.mlir:\d+:\d+: .*out of"):
        program.entry("gather")(exchange(table), exchange(indices - 3))
    assert_equal(program.entry("gather")(exchange(table), exchange(indices)), table[indices])


def test_a_result_is_lent_with_no_copy_on_the_consumers_stream(program, cuda, lend, draw):
    x, y, other = draw(3, 5), draw(3, 5), cuda.stream()
    result = program(lend(x), y)
    assert result.__dlpack_device__() == (GPU, 0)
    one, again, copy = Taken(result, other), Taken(result, other), Taken(result, other, copy=True)
    assert one.tensor.data == again.tensor.data != copy.tensor.data
    assert_equal(np.from_dlpack(result, device="cpu"), x - y)
    del result
    program(lend(y), y)
    for taken in (one, copy):
        assert_equal(cuda.read(taken.tensor, other), x - y)


def test_a_donated_tensor_changes_only_if_it_is_in_out(program, lend, draw):
    update, x, y = program.entry("update"), draw(3, 5), draw(3, 5)
    a, b = lend(x), lend(y)
    assert_equal(update(a, b), (x + y, x - y))
    assert_equal((a.read(), b.read()), (x, y))
    update(a, b, out=[a, None])
    assert_equal((a.read(), b.read()), (x + y, y))
    update(a, b, out=[b, a])
    assert_equal((b.read(), a.read()), (x + 2 * y, x))
    with pytest.raises(drykiln.Error, match="overlaps argument 1"):
        program(a, b, out=[b])


def test_a_donated_array_that_was_lent_does_not_change(program, cuda, stream, exchange, draw):
    x = draw(7, 5)
    cache = program.upload(exchange(x))
    taken = Taken(cache, stream)
    program.entry("step")(cache, draw(5), 2)
    program.synchronize()
    assert_equal(cuda.read(taken.tensor, stream), x)


def test_a_captured_call_never_waits(program, cuda, stream, exchange, draw):
    gather, table, indices = program.entry("gather"), draw(5), draw(5) % 5
    arguments, out = (exchange(table), exchange(indices)), exchange(draw(5))
    with cuda.capture(stream) as graph:
        gather(*arguments, out=[out])
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(out.read(), table[indices])
    arguments[1].write(indices + 5)
    cuda.cuGraphLaunch(graph, stream)
    with pytest.raises(drykiln.Error, match="out of"):
        program.synchronize()
    with cuda.capture(stream), pytest.raises(drykiln.Error, match="cannot be captured"):
        gather(*arguments, out=[draw(5)])


def test_memory_that_kernels_cannot_read_is_refused(model, program, lend, draw):
    good, strided, misaligned = (lend(draw(3, 5)) for _ in range(3))
    strides = (ctypes.c_int64 * 2)(1, 3)
    strided.tensor.strides, misaligned.tensor.byte_offset = ctypes.addressof(strides), 4
    for bad in (strided, misaligned):
        with pytest.raises(drykiln.Error, match=r"argument 1 .* contiguous .* aligned to 16 bytes"):
            program(good, bad)
    refusal = f"is on {DEVICE}:0, and the library is open on {DEVICE}:1"
    with pytest.raises(drykiln.Error, match=refusal):
        drykiln.load(model, f"{DEVICE}:1")(good, good)


def test_spare_memory_is_given_back(program, cuda):
    x = np.zeros((1 << 12, 5), np.int32)
    drykiln.release_memory()
    before = cuda.free_bytes()
    program(x, x)
    assert cuda.free_bytes() < before
    drykiln.release_memory()
    assert cuda.free_bytes() == before


def chain(check: str) -> str:
    """Many kernels, of which the last takes `%taken` from the table as `check` says."""
    row, lines = "tensor<5xi32>", []
    for n in range(24):
        lines += [
            f"%s{n} = linalg.reduce {{ arith.addi }} ins(%x{n} : tensor<7x5xi32>) "
            f"outs(%table : {row}) dimensions = [0]",
            f"%b{n} = linalg.broadcast ins(%s{n} : {row}) outs(%w : tensor<7x5xi32>) "
            "dimensions = [0]",
            f"%x{n + 1} = linalg.matmul ins(%square, %b{n} : tensor<7x7xi32>, tensor<7x5xi32>) "
            "outs(%w : tensor<7x5xi32>) -> tensor<7x5xi32>",
        ]
    return f"""func.func @main(%x0: tensor<7x5xi32>, %w: tensor<7x5xi32>, %square: tensor<7x7xi32>,
        %table: {row}, %at: tensor<7x5xi32>) -> tensor<7x5xi32> {{
      {" ".join(lines)}
      %y = linalg.map ins(%x24, %at : tensor<7x5xi32>, tensor<7x5xi32>)
          outs(%w : tensor<7x5xi32>) (%x: i32, %word: i32) {{
        %index = arith.index_cast %word : i32 to index
        {check}
        %sum = arith.addi %x, %taken : i32
        linalg.yield %sum : i32
      }}
      return %y : tensor<7x5xi32>
    }}"""


ALWAYS = "%taken = tensor.extract %table[%index] : tensor<5xi32>"
IF_ODD = """%is_odd = arith.trunci %word : i32 to i1
        %taken = scf.if %is_odd -> i32 {
          %element = tensor.extract %table[%index] : tensor<5xi32>
          scf.yield %element : i32
        } else { scf.yield %word : i32 }"""


@pytest.mark.parametrize("check", [ALWAYS, IF_ODD], ids=["always", "if_odd"])
def test_a_call_waits_only_for_its_checks(cuda, stream, exchange, draw, check):
    program = drykiln.load(drykiln.compile(chain(check), "gfx942" if IS_HIP else "sm_80"), DEVICE)
    x, w, square, table, at = draw(7, 5), draw(7, 5), draw(7, 7), draw(5), draw(7, 5) % 5
    given = [*map(exchange, (x, w, square, table))]
    for _ in range(24):
        x = w + square @ np.broadcast_to(table + x.sum(0, np.int32), x.shape)
    if check == IF_ODD:
        at[3, 2] = 6
    want = x + np.where((at % 2 == 1) | (check == ALWAYS), table[at % 5], at)
    bad = at.copy()
    bad[6, 4] = 5
    line = 7 if check == ALWAYS else 9
    for _ in range(3):
        y = exchange(w)
        program(*given, exchange(at), out=[y])
        assert_equal(cuda.read(y.tensor, cuda.stream()), w if check == ALWAYS else want)
        assert_equal(y.read(), want)
        with pytest.raises(drykiln.Error, match=rf":{line}:\d+: .*out of range"):
            program(*given, exchange(bad))
