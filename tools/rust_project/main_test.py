"""From rustc commands to rust-analyzer's crates."""

from tools.rust_project.main import Layout, crates


def action(source, name, kind, *options, wrapper=()):
    words = [f"--crate-name={name}", f"--crate-type={kind}", "--edition=2024", *options]
    return {
        "arguments": ["wrapper", *wrapper, "--", "rustc", source, *words],
        "environmentVariables": [{"key": "OUT_DIR", "value": "${pwd}/bazel-out/made"}],
    }


def test_a_library_is_one_crate_with_its_test_and_finds_its_macros(tmp_path):
    root = tmp_path / "base/execroot/main"
    (root / "bazel-out").mkdir(parents=True)
    (root / "bazel-out/flags").write_text("--cfg=found_by_script\n")
    library, macro = crates(
        [
            action("a/lib.rs", "a", "rlib", "--out-dir=bazel-out/a", "--cfg", 'feature="x"'),
            action(
                "a/lib.rs", "a", "bin", "--out-dir=t", "--test", "--extern=n=bazel-out/libm-1.so"
            ),
            action(
                *("external/m/lib.rs", "m", "proc-macro", "--out-dir=bazel-out"),
                *("--codegen=extra-filename=-1", "--extern", "proc_macro"),
                wrapper=("--arg-file", "bazel-out/flags"),
            ),
        ],
        Layout(tmp_path / "tree", root),
    )
    assert library["root_module"] == str(tmp_path / "tree/a/lib.rs")
    assert library["cfg"] == ['feature="x"', "test"] and library["is_workspace_member"]
    assert library["deps"] == [{"name": "n", "crate": 1}]
    assert macro["root_module"] == str(tmp_path / "base/external/m/lib.rs")
    assert macro["cfg"] == ["found_by_script"] and not macro["is_workspace_member"]
    assert macro["proc_macro_dylib_path"] == str(root / "bazel-out/libm-1.so")
    assert macro["env"]["OUT_DIR"] == str(root / "bazel-out/made")
