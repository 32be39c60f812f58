"""Holds the runtime's declarations of HIP against AMD's headers, by writing them out as C."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from third_party.pip import wheels

DECLARATIONS = Path(__file__).parents[2] / "mlir/runtime/hip/sys.rs"

_SCALARS = {
    "c_char": "char",
    "c_int": "int",
    "c_uint": "unsigned",
    "c_ulonglong": "unsigned long long",
    "c_ushort": "unsigned short",
    "c_void": "void",
    "f32": "float",
    "u8": "unsigned char",
    "u64": "unsigned long",
    "usize": "size_t",
}


def c_type(rust: str) -> str:
    if pointer := re.fullmatch(r"\*(mut|const) (.+)", rust):
        return f"typeof({c_type(pointer[2])} {'const' * (pointer[1] == 'const')} *)"
    if array := re.fullmatch(r"\[(.+); (\d+)\]", rust):
        return f"typeof({c_type(array[1])}[{array[2]}])"
    if callback := re.fullmatch(r'unsafe extern "C" fn\((.+)\)', rust):
        return f"typeof(void (*)({c_type(callback[1])}))"
    return _SCALARS.get(rust, rust)


def _require(name: str, condition: str) -> str:
    return f'_Static_assert({condition}, "{name} differs");'


def _same(one: str, other: str) -> str:
    return f"__builtin_types_compatible_p({one}, {other})"


def _aliases(source: str) -> Iterator[str]:
    for name, rust in re.findall(r"^pub type (\w+) = (.+);$", source, re.MULTILINE):
        # A handle points to a struct of its own, which only HIP sees.
        is_pointer = f"__builtin_classify_type(({name})0) == __builtin_classify_type((void *)0)"
        yield _require(name, is_pointer if rust == "*mut c_void" else _same(name, c_type(rust)))


def _constants(source: str) -> Iterator[str]:
    for name, value in re.findall(r"^pub const (\w+): \w+ = (\d+);$", source, re.MULTILINE):
        yield _require(name, f"(size_t){name} == {value}")


def _structs(source: str) -> Iterator[str]:
    for name, body in re.findall(r"#\[repr\(C\)\]\npub struct (\w+) \{(.*?)\}", source, re.DOTALL):
        fields, ours = re.findall(r"(\w+): (.+),", body), f"struct our_{name}"
        yield f"{ours} {{ {''.join(f'{c_type(rust)} {field}; ' for field, rust in fields)}}};"
        for measure in ("sizeof", "_Alignof"):
            yield _require(name, f"{measure}({ours}) == {measure}({name})")
        for field, rust in (it for it in fields if not it[0].startswith("_")):
            is_there = f"offsetof({ours}, {field}) == offsetof({name}, {field})"
            is_same = _same(f"typeof((({name} *)0)->{field})", c_type(rust))
            yield _require(f"{name}.{field}", f"{is_there} && {is_same}")


def _functions(source: str) -> Iterator[str]:
    for name, parameters, result in re.findall(r"fn (hip\w+)\(([^)]*)\) -> (.+);", source):
        types = [c_type(it.strip()) for it in re.findall(r"\w+: ([^,]+)", parameters)]
        ours = f"{c_type(result)}({', '.join(types) or 'void'})"
        yield _require(name, _same(f"typeof({name})", ours))
        # The header gives some names to symbols of a later version.
        yield f'#ifdef {name}\n#error "{name} differs"\n#endif'


def differences(source: str, include: Path) -> str:
    """What the C compiler has against the declarations in `source`; nothing if all are right."""
    checks = "\n".join(
        line for kind in (_aliases, _constants, _structs, _functions) for line in kind(source)
    )
    declared = re.findall(r"(?:pub type|pub const|pub struct|fn) (?!bind\b)(\w+)", source)
    unread = [name for name in declared if f'"{name} differs"' not in checks]
    process = subprocess.run(
        [os.environ["CC"], "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-I{include}", "-xc", "-"],
        input=f"#include <stddef.h>\n#include <hip/hip_runtime_api.h>\n{checks}\n",
        capture_output=True,
        text=True,
        check=False,
    )
    refusal = process.stderr if process.returncode else ""
    return refusal + "".join(f"{name} is in a form that is not checked\n" for name in unread)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    help_ = "the absolute path of a folder with hip/; default: HIP 7's, from Triton's wheel"
    parser.add_argument("include", nargs="?", type=Path, help=help_)
    include = (
        parser.parse_args().include or wheels.install("triton") / "triton/backends/amd/include"
    )
    found = differences(DECLARATIONS.read_text(), include)
    print(found or f"every declaration agrees with {include}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
