"""Builds the tree, and writes the rust-project.json that rust-analyzer reads.

Arguments are Bazel's options, such as --config=cuda. The crates are read off Bazel's own rustc
commands, so the two cannot disagree.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    workspace: Path
    execution_root: Path

    def resolve(self, path: str) -> Path:
        """The execution root keeps links only to the repositories of the last build."""
        path = path.removeprefix("${pwd}/")
        if path.startswith("external/"):
            return self.execution_root.parents[1] / path
        return (self.execution_root if path.startswith("bazel-out/") else self.workspace) / path


class Rustc:
    """One action of `bazel aquery`."""

    def __init__(self, action: Json, layout: Layout) -> None:
        self.layout = layout
        self.words: list[str] = action["arguments"]
        self.variables = {v["key"]: v.get("value", "") for v in action["environmentVariables"]}
        self.source = self.words[self.words.index("--") + 2]
        [self.name], [self.kind] = self.option("--crate-name"), self.option("--crate-type")

    def option(self, name: str) -> list[str]:
        return list(_values(self.words, name))

    @property
    def output(self) -> str:
        [folder], suffix = self.option("--out-dir"), self.option("--codegen=extra-filename")
        extension = "so" if self.kind == "proc-macro" else "rlib"
        return f"{folder}/lib{self.name}{''.join(suffix)}.{extension}"

    def from_build_script(self, option: str) -> list[str]:
        files = filter(Path.exists, map(self.layout.resolve, self.option(option)))
        return [line for file in files for line in file.read_text().splitlines()]

    def cfg(self) -> list[str]:
        words = self.words + self.from_build_script("--arg-file")
        return [*_values(words, "--cfg"), *(["test"] if "--test" in self.words else [])]

    def environment(self) -> dict[str, str]:
        lines = (line.partition("=") for line in self.from_build_script("--env-file"))
        variables = self.variables | {name: value for name, _, value in lines}
        return {
            name: str(self.layout.resolve(value)) if value.startswith("${pwd}/") else value
            for name, value in variables.items()
        }


def _values(words: list[str], option: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == option:
            yield following
        elif word.startswith(f"{option}="):
            yield word.removeprefix(f"{option}=")


def crates(actions: Iterable[Json], layout: Layout) -> list[Json]:
    """A library and its unit test are one crate, which sees what either does."""
    commands = [Rustc(action, layout) for action in actions]
    groups: dict[str, list[Rustc]] = {}
    for command in commands:
        is_ours = not command.source.startswith("external/")
        groups.setdefault(command.source if is_ours else command.output, []).append(command)
    numbers = {c.output: n for n, group in enumerate(groups.values()) for c in group}
    return [_crate(group, numbers) for group in groups.values()]


def _crate(group: list[Rustc], numbers: dict[str, int]) -> Json:
    first, root = group[0], group[0].layout.resolve(group[0].source)
    externs = (extern.partition("=") for c in group for extern in c.option("--extern"))
    dependencies = {name: numbers[path] for name, _, path in externs if path}
    environment = first.environment()
    folders = [str(root.parent), *filter(None, [environment.get("OUT_DIR")])]
    crate = {
        "display_name": first.name,
        "root_module": str(root),
        "edition": next(iter(first.option("--edition")), "2015"),
        "deps": [{"name": name, "crate": number} for name, number in dependencies.items()],
        "cfg": sorted({each for command in group for each in command.cfg()}),
        "env": environment,
        "source": {"include_dirs": folders, "exclude_dirs": []},
        "is_workspace_member": not first.source.startswith(("external/", "bazel-out/")),
        "is_proc_macro": first.kind == "proc-macro",
    }
    if first.kind == "proc-macro":
        crate["proc_macro_dylib_path"] = str(first.layout.resolve(first.output))
    return crate


def main() -> None:
    workspace, options = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"]), sys.argv[1:]

    def output_of(program: str, *arguments: str) -> str:
        command = [str(workspace / program), *arguments]
        process = subprocess.run(command, cwd=workspace, stdout=subprocess.PIPE, text=True)
        if process.returncode:
            sys.exit(f"error: `{program} {arguments[0]}` failed")
        return process.stdout.strip()

    # Macros and generated sources must exist. A crate with an error in it need not.
    subprocess.run([workspace / "tools/bazel", "build", "-k", *options, "//..."], cwd=workspace)
    query = 'mnemonic("Rustc", deps(//... - attr(tags, "manual", //...)))'
    found = output_of("tools/bazel", "aquery", *options, "--output=jsonproto", query)
    layout = Layout(workspace, Path(output_of("tools/bazel", "info", *options, "execution_root")))
    sdk, source = (output_of("third_party/conda/env.sh", "install", n) for n in ("sdk", "rust-src"))
    project = {
        "sysroot": sdk,
        "sysroot_src": f"{source}/lib/rustlib/src/rust/library",
        "crates": crates(json.loads(found)["actions"], layout),
    }
    (workspace / "rust-project.json").write_text(json.dumps(project, indent=1))
    print(f"Wrote rust-project.json. The matching server is {sdk}/bin/rust-analyzer")


if __name__ == "__main__":
    main()
