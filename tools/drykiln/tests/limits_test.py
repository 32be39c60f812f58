"""Past each limit of docs/commands.md the refusal is clear, and needs little memory."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

MLIR_OPT = Path(os.environ["MLIR_OPT"]).absolute()
DEEP = 100_000
MAIN = "func.func @main() { return }\n"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def refusal(drykiln, text=None, path="in.mlir", target="cpu"):
    if text:
        Path(path).write_text(text)
    return drykiln.error("compile", path, "--target", target, "-o", "o.so", preexec_fn=cap_memory)


def write_bytecode(text):
    def lift_stack_limit():
        resource.setrlimit(
            resource.RLIMIT_STACK, (resource.getrlimit(resource.RLIMIT_STACK)[1],) * 2
        )

    command = [MLIR_OPT, "--emit-bytecode", "--mlir-disable-threading", "-o", "in.mlir"]
    subprocess.run(command, input=text.encode(), check=True, preexec_fn=lift_stack_limit)


def aliases(sigil, first, wrap, depth):
    """A chain in which each alias holds the one before, and whose last is `a{depth}`."""
    links = (f"{sigil}a{n + 1} = {wrap.format(f'{sigil}a{n}')}\n" for n in range(depth))
    return f"{sigil}a0 = {first}\n{''.join(links)}"


CHAINS = {
    "attributes": lambda n: (
        aliases("#", "1", "[{}]", n) + f"func.func @main() attributes {{a.b = #a{n}}} {{ return }}"
    ),
    "types": lambda n: (
        aliases("!", "i1", "tuple<{}>", n) + f"{MAIN}func.func private @f(%x: !a{n}) {{ return }}"
    ),
    "locations": lambda n: (
        aliases("#", 'loc("f.py":1:1)', 'loc(callsite("f.py":2:1 at {}))', n)
        + f"func.func @main() {{ return loc(#a{n}) }}"
    ),
}


def test_nested_regions(drykiln):
    message = refusal(drykiln, "module {\n" * DEEP + "}" * DEEP)
    assert "brackets nest more than 500 deep here" in message and "in.mlir:501:8" in message


def test_nested_attributes(drykiln):
    text = f"module attributes {{test.deep = {'[' * DEEP}{']' * DEEP}}} {{}}"
    assert "brackets nest more than 500 deep here" in refusal(drykiln, text)


@pytest.mark.parametrize("kind", CHAINS)
def test_nesting_through_aliases(drykiln, kind):
    message = refusal(drykiln, CHAINS[kind](DEEP))
    assert "nest more than 2000 deep, which is the limit" in message and "in.mlir:" in message


def test_nested_regions_in_bytecode(drykiln):
    write_bytecode("module {" * 3_000 + "}" * 3_000)
    assert "regions nest more than 500 deep" in refusal(drykiln)


def test_nested_attributes_in_bytecode(drykiln):
    write_bytecode(CHAINS["attributes"](DEEP))
    assert "nest more than 2000 deep" in refusal(drykiln)


def test_nesting_just_within_the_limits(drykiln):
    branches = "scf.if %c {\n" * 497 + "memref.store %c, %m[] : memref<i1>" + "}" * 497
    text = f"""func.func @main(%c: i1, %m: memref<i1>) {{
      {branches}
      return }}"""
    assert drykiln.on_cpu(text, np.True_, np.False_) == [True]
    assert drykiln.compile(CHAINS["locations"](1_990), "cpu").exists()


def test_file_size(drykiln):
    Path("in.mlir").write_text(MAIN)
    os.truncate("in.mlir", (32 << 30) + 1)
    assert refusal(drykiln) == (
        "error: cannot read in.mlir: it is larger than 32 GiB, which is the limit\n"
    )
    os.truncate("in.mlir", 3 << 30)
    assert refusal(drykiln).startswith("error: cannot read in.mlir: out of memory")
    os.remove("in.mlir")
    assert "neither MLIR text nor bytecode" in refusal(drykiln, path="/dev/zero")


@pytest.mark.parametrize(
    "definition",
    [
        "memref.global constant @g : memref<4294967297xf32> = dense<1.0>",
        "memref.global @g : memref<4000000000x4000000000xf32> = uninitialized",
        "func.func @f() { %c = arith.constant dense_resource<w> : tensor<4294967297xf32> return }",
        "func.func @f() -> tensor<4294967297xui32> { %c = arith.constant dense<1> : "
        "tensor<4294967297xui32> return %c : tensor<4294967297xui32> }",
    ],
)
def test_constant_size(drykiln, definition):
    message = refusal(drykiln, MAIN + definition)
    assert "this constant is larger than 16 GiB" in message and "in.mlir:2:" in message


def test_tensor_size(drykiln, target):
    type_ = "tensor<16777216x16777217xi8>"
    text = f"""func.func @main(%x: {type_}) -> {type_} {{
      %y = arith.addi %x, %x : {type_} return %y : {type_} }}"""
    message = refusal(drykiln, text, target=target)
    assert "over the limit of 2^48 elements" in message and "in.mlir:1:" in message


def doubling_calls(type_, levels):
    text = f"""func.func private @f0(%x: {type_}) -> {type_} {{
      %y = arith.mulf %x, %x : {type_} return %y : {type_} }}\n"""
    for n in range(1, levels + 1):
        head = "@main" if n == levels else f"private @f{n}"
        call = f"call @f{n - 1}({{}}) : ({type_}) -> {type_}"
        body = f"%y = {call.format('%x')} %z = {call.format('%y')} return %z : {type_}"
        text += f"func.func {head}(%x: {type_}) -> {type_} {{ {body} }}\n"
    return text


@pytest.mark.parametrize("levels", [18, 100])
def test_kernel_count(drykiln, levels):
    message = refusal(drykiln, doubling_calls("tensor<8xf32>", levels))
    assert "has more than 200000 kernels" in message and f"in.mlir:{levels + 2}:1" in message


def test_op_count(drykiln):
    assert "has more than 10000000 ops" in refusal(drykiln, doubling_calls("f32", 30))


def test_nested_calls(drykiln):
    links = (f"func.func @f{n + 1}() {{ call @f{n}() : () -> () return }}\n" for n in range(600))
    message = refusal(drykiln, "func.func @f0() { return }\n" + "".join(links))
    assert "has more than 500 nested calls" in message and "in.mlir:502:1" in message


def fill(count):
    Path("in.mlir").write_text(f"""func.func @main() -> tensor<{count}xi8> {{
      %c = arith.constant dense<1> : tensor<{count}xi8> return %c : tensor<{count}xi8> }}""")
    return "run", "in.mlir", "--device=sim", "--output=y.npy"


def test_memory_in_the_simulator(drykiln, sim, monkeypatch):
    message = drykiln.error(*fill(10**11), preexec_fn=cap_memory)
    assert "out of device memory: a buffer of 100000000000 bytes" in message
    assert "DRYKILN_SIM_MEMORY" in message

    monkeypatch.setenv("DRYKILN_SIM_MEMORY", "5000")
    assert "a buffer of 5003 bytes" in drykiln.error(*fill(5003))
    drykiln(*fill(4001))
    assert np.array_equal(np.load("y.npy"), np.ones(4001))

    monkeypatch.setenv("DRYKILN_SIM_MEMORY", "lots")
    assert 'must be a number of bytes, not "lots"' in drykiln.error(*fill(1))
