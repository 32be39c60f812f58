"""`drykiln compile --emit object,header,rust`: names, symbols and refusals."""

import os
import subprocess
from pathlib import Path

import pytest

DRYKILN = Path("tools/drykiln/drykiln").absolute()
NM = Path(os.environ["NM"]).absolute()


def entry(name, element="f16"):
    return f"""func.func @"{name}"(%x: {element}) -> {element} {{
  %y = arith.addf %x, %x : {element}
  return %y : {element}
}}
"""


def emit(folder, source, *options, file="my-model.mlir"):
    folder.mkdir(exist_ok=True)
    (folder / file).write_text(source)
    command = [DRYKILN, "compile", file, "--target=cpu", "--emit=object,header", "--emit=rust"]
    return subprocess.run(
        [*command, "-o", "out", *options], cwd=folder, capture_output=True, text=True
    )


def files(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def public_symbols(folder):
    command = [NM, "--defined-only", "--extern-only", "--just-symbol-name", "out/my_model.o"]
    return subprocess.check_output(command, cwd=folder, text=True).split()


def test_any_folder_gives_the_same_three_files(tmp_path):
    for folder in ("a", "longer"):
        assert emit(tmp_path / folder, entry("main")).returncode == 0
    assert sorted(files(tmp_path / "a")) == ["my_model.h", "my_model.o", "my_model.rs"]
    assert files(tmp_path / "a") == files(tmp_path / "longer")


def test_the_one_public_symbol_follows_the_signatures_alone(tmp_path):
    sources = {
        "first": entry("main"),
        "new_body": entry("main").replace("addf", "mulf"),
        "new_type": entry("main", "f32"),
    }
    for name, source in sources.items():
        assert emit(tmp_path / name, source).returncode == 0
    [first], [new_body], [new_type] = (public_symbols(tmp_path / name) for name in sources)
    assert first == new_body != new_type
    assert all(first.encode() in text for text in files(tmp_path / "first").values())


@pytest.mark.parametrize(
    "name", [r"a\22); abort(); //", "a*/b", r"a\0Ab", r"a\5C", r"a\00", "a??/", "a`b", "é", "a b"]
)
def test_a_name_that_is_not_plain_is_refused_at_its_line(tmp_path, name):
    result = emit(tmp_path, entry("main") + entry(name))
    assert result.returncode == 1
    assert "cannot be named in C or Rust" in result.stderr and "my-model.mlir:5:1" in result.stderr
    assert not (tmp_path / "out").exists()


def test_names_that_would_be_one_are_refused(tmp_path):
    result = emit(tmp_path, entry("a.b") + entry("a_b"))
    assert result.returncode == 1 and "`@a.b` and `@a_b` would have the same name" in result.stderr


@pytest.mark.parametrize("name", ["", "1st", "a/b", "../a", "a b", "drykiln"])
def test_the_name_of_the_bindings_is_an_identifier(tmp_path, name):
    result = emit(tmp_path, entry("main"), f"--name={name}")
    assert result.returncode == 1 and "choose another with --name" in result.stderr


def test_a_source_of_any_name_can_be_given_another(tmp_path):
    assert emit(tmp_path, entry("main"), file="3d.mlir").returncode == 1
    assert emit(tmp_path, entry("main"), "--name=solid", file="3d.mlir").returncode == 0
    assert b" *solid_call_main(" in files(tmp_path)["solid.h"]
