"""A program whose comments say what `drykiln run` must make of it. docs/testing.md has the list."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
USUAL_DEVICES = ["sim", "vulkan", "amd"]


def pattern(text: str) -> re.Pattern[str]:
    """Literal text, but for regular expressions in `{{ }}`."""
    parts = re.split(r"\{\{(.*?)\}\}", text)
    return re.compile("".join(f"(?:{p})" if n % 2 else re.escape(p) for n, p in enumerate(parts)))


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    text: str

    def directives(self, key: str) -> list[str]:
        return re.findall(rf"^\s*// {key}: ?(.*)$", self.text, re.MULTILINE)

    def words(self, key: str) -> list[str]:
        return " ".join(self.directives(key)).split()

    def marks(self, kind: str) -> dict[int, re.Pattern[str]]:
        """What is to be said of each line. `// ERROR 14: text` marks one that takes no comment."""
        found = re.findall(rf"^// {kind.upper()} (\d+): (.*)$", self.text, re.MULTILINE)
        for number, line in enumerate(self.text.splitlines(), 1):
            found += [(number, text) for text in re.findall(rf"\S\s+// {kind}: (.*)$", line)]
        return {int(number): pattern(text) for number, text in found}

    @property
    def needs_simulator(self) -> bool:
        """Whether its fault is one that a GPU lets pass, or hangs on."""
        return bool(self.marks("fault")) and self.name.startswith(("faulty/", "nvidia/"))

    def applies_to(self, device: str) -> bool:
        usual = ["sim"] if self.marks("fault") else USUAL_DEVICES
        named = (self.words("ONLY") or usual) + self.words("ALSO")
        family = "amd" if device.startswith(("gfx", "hip")) else device
        return family in named and family not in self.words("EXCEPT")


def find(wanted: list[str]) -> list[Program]:
    """The programs whose names hold any of `wanted`, and those whose paths are among them."""
    outside = [Path(text).absolute() for text in wanted if text.endswith(".mlir")]
    named = {path.stem: path for path in outside}
    for path in sorted(FOLDER.glob("*/*.mlir")):
        name = f"{path.parent.name}/{path.stem}"
        if not wanted or any(part in name for part in wanted):
            named[name] = path
    return [Program(name, path, path.read_text()) for name, path in named.items()]
