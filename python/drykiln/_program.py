"""A library on a device, with its weights."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from drykiln import _devices, _native
from drykiln._adapt import adapt
from drykiln._array import Array
from drykiln._files import StrPath
from drykiln._library import Library
from drykiln._native import Entry, Error

WeightSource = StrPath | Iterable[StrPath] | Mapping[str, object]


class Weights:
    """Programs that are loaded on one device with one of these share one copy of each weight.

    The source is a safetensors file, the index of a sharded checkpoint, a folder, or a list of
    those. Or it maps names to arrays in host memory, which are copied.
    """

    def __init__(self, source: WeightSource) -> None:
        if isinstance(source, Mapping):
            self._tensors = _native.Weights.from_arrays(list(source.items()), adapt)
        else:
            is_one = isinstance(source, str | os.PathLike)
            paths: Any = [source] if is_one else source
            self._tensors = _native.Weights.open(list(paths))


class Program:
    """A library that `load` has put on a device. Calling it calls the entry `main`."""

    def __init__(self, library: Library, device: _native.Device, loaded: _native.Program) -> None:
        self.library, self._device, self._loaded = library, device, loaded

    @property
    def device(self) -> str:
        """Such as "cuda:1" or "sim"."""
        return self._device.name

    @property
    def target(self) -> str:
        """That of the code which runs."""
        return self._loaded.target

    def entry(self, name: str) -> Entry:
        """A public function of the program, to be called as the program is."""
        return Entry(self._loaded, name)

    @cached_property
    def _main(self) -> Entry:
        return self.entry("main")

    def __call__(
        self, *arguments: object, out: Sequence[object] | None = None, stream: int | None = None
    ) -> Any:
        """Gives an `Array` for one result, and a tuple of them for any other number.

        Args:
            arguments: numbers, and arrays with DLPack. Host memory is copied to the device.
            out: for each result, an array to write it into or None. The call then gives a list.
            stream: a CUDA or HIP stream. By default, the current one of the arguments' library.
        """
        return self._main(*arguments, out=out, stream=stream)

    def upload(self, array: object) -> Array:
        """A copy on the device, for an argument of many calls."""
        copy: Array = self._loaded.upload(array)
        return copy

    def synchronize(self) -> None:
        """Waits for the calls so far, and raises a failure of any replay of a captured one."""
        self._loaded.synchronize()

    def take_profile(self) -> dict[str, Any]:
        """The simulator's counters since they were last taken. It needs `load(profile=True)`."""
        return dict(json.loads(self._device.take_profile()))

    def __repr__(self) -> str:
        return f"<drykiln.Program for {self.target} on {self._device.description}>"


def load(
    library: Library | StrPath,
    device: str | None = None,
    weights: Weights | WeightSource | None = None,
    *,
    target: str | None = None,
    sanitize: bool = True,
    profile: bool = False,
) -> Program:
    """Loads a library's best code on a device.

    Args:
        library: one from `compile`, or its path.
        device: "auto", "cuda", "cuda:1", "hip", "vulkan", "sim" or "cpu". By default
            $DRYKILN_DEVICE, or else "auto".
        weights: a `Weights`, or what one is made from.
        target: the only code to try.
        sanitize: whether the simulator looks for faults.
        profile: whether the simulator counts what kernels do, for `Program.take_profile`.
    """
    if not isinstance(library, Library):
        library = Library.open(library)
    if weights is not None and not isinstance(weights, Weights):
        weights = Weights(weights)
    if target is not None and target not in library.targets:
        raise Error(f"the library holds code for {', '.join(library.targets)}, and not {target}")
    if profile:
        if device not in (None, "auto", "sim"):
            raise Error(f"only the simulator has a profile, and the device is {device}")
        device = "sim"
    targets = [target] if target else library.targets
    found = _devices.find(device, targets, sanitize=sanitize, profile=profile)
    _devices.say_if_simulated(device, found)
    tensors = weights._tensors if weights else None
    loaded = _native.Program(library._loaded, found, target, tensors, Array, adapt)
    if profile:
        # The initializer's work is no call's.
        found.take_profile()
    return Program(library, found, loaded)
