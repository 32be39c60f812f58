"""Writes the valid inputs from which fuzzing starts."""

import argparse
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.conformance import bundled, case
from tests.conformance.devices import execute, succeed

_TARGETS = ["sm_90a", "vulkan", "gfx942"]


def _compiled(drykiln: Path, *options: str) -> Iterator[bytes]:
    """What `drykiln compile` makes of one case of each kind."""
    kinds = {each.name.partition("/")[0]: each for each in case.find()}
    sources = [each.program() for each in kinds.values()]
    sources += map(Path.read_text, sorted(bundled.ROOT.glob("tests/programs/[kn]*/*.mlir")))
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            path, output = Path(folder, "a.mlir"), Path(folder, "out")
            path.write_text(source)
            # Some programs are refused, or are for other targets.
            if not execute(drykiln, "compile", path, *options, "-o", output).returncode:
                yield from map(Path.read_bytes, output.iterdir() if output.is_dir() else [output])


def ptx(drykiln: Path) -> Iterator[bytes]:
    """Whole kernels are long and much alike, so each keeps only the opcodes that are new."""
    seen: set[bytes] = set()

    def is_kept(line: bytes) -> bool:
        instruction = re.match(rb"\s+(?:@\S+\s+)?([a-z]\S*|\.loc)\s.*?(;|\d)$", line)
        if not instruction or instruction[1].startswith(b"call"):
            return bool(line.strip()) and not line.lstrip().startswith(b"//")
        is_new = instruction[1] not in seen
        seen.add(instruction[1])
        return is_new

    for text in _compiled(drykiln, "--target=sm_90a", "--emit=ptx"):
        yield b"\n".join(line for line in text.splitlines() if is_kept(line))


def manifest(drykiln: Path) -> Iterator[bytes]:
    """Libraries, and their manifests with empty binaries."""
    for name in _TARGETS:
        for library in itertools.islice(_compiled(drykiln, f"--target={name}"), 20):
            body = library[library.index(b"DRYKILN\0") + 16 :]
            yield library
            yield body[: 8 + int.from_bytes(body[:8], "little")] + bytes(256)


def target(drykiln: Path) -> Iterator[bytes]:
    yield from (line.split()[0].encode() for line in succeed(drykiln, "targets").splitlines())
    yield b"gfx942:xnack-:sramecc+"


def main() -> None:
    makers = {make.__name__: make for make in (ptx, manifest, target)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=makers)
    parser.add_argument("folder", type=bundled.user_path)
    args = parser.parse_args()
    seeds = list(makers[args.parser](bundled.program("drykiln")))
    args.folder.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (args.folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
