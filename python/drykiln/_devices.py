"""The open devices. All programs on one share it, and so share its arrays and its spare memory."""

import logging
import os
import sys
from collections.abc import Sequence

from drykiln import _hip
from drykiln._native import Device

_TARGET_PREFIXES = {"cuda": "sm_", "hip": "gfx"}

_by_request: dict[tuple[object, ...], Device] = {}
_by_identity: dict[tuple[object, ...], Device] = {}
_has_said_simulator = False

# A GPU's driver does not survive a fork, and another thread may have been using any device.
os.register_at_fork(after_in_child=_by_request.clear)
os.register_at_fork(after_in_child=_by_identity.clear)


def find(
    name: str | None, targets: Sequence[str] | None, *, sanitize: bool = True, profile: bool = False
) -> Device:
    """The device of that name, for code in `targets`, or in any target if that is None."""
    name = _resolve(name, targets)
    if may_be("hip", name.partition(":")[0], targets):
        _hip.preload()
    if profile:
        # The counters are the device's, so it is not shared.
        return Device(name, targets, sanitize, profile)
    request = (name, targets and tuple(targets), sanitize)
    if request not in _by_request:
        device = Device(name, targets, sanitize, profile)
        identity = (device.description, sanitize or device.name != "sim")
        _by_request[request] = _by_identity.setdefault(identity, device)
    return _by_request[request]


def say_if_simulated(name: str | None, device: Device) -> None:
    """A program that has lost its GPU would otherwise only seem very slow."""
    global _has_said_simulator
    if device.name == "sim" and named(name) == "auto" and not _has_said_simulator:
        _has_said_simulator = True
        notice = "drykiln: no GPU can run this library; using the simulator"
        logging.getLogger("drykiln").warning(notice)


def release_memory() -> None:
    """Gives the devices back the buffers that are kept for later calls. It waits for them."""
    for device in list(_by_identity.values()):
        device.release_idle()


def own_target(device: Device) -> str:
    """Its best, less an AMD chip's modes, as on the command line."""
    return device.targets[0].partition(":")[0]


def named(name: object) -> str:
    """`name` may be a device of PyTorch's, which calls an AMD GPU "cuda" too."""
    torch = sys.modules.get("torch")
    if torch and torch.version.hip and isinstance(name, torch.device):
        return str(name).replace("cuda", "hip")
    return str(name or os.environ.get("DRYKILN_DEVICE") or "auto")


def may_be(kind: str, name: str, targets: Sequence[str] | None) -> bool:
    """Whether `name` stands for any GPU of a kind, given code for `targets`."""
    has_code = targets is None or any(it.startswith(_TARGET_PREFIXES[kind]) for it in targets)
    return name == kind or (name == "auto" and has_code)


def _resolve(name: str | None, targets: Sequence[str] | None) -> str:
    """As in PyTorch, a GPU with no number is the current one."""
    name, torch = named(name), sys.modules.get("torch")
    kind = torch and ("hip" if torch.version.hip else torch.version.cuda and "cuda")
    if torch and kind and may_be(kind, name, targets) and torch.cuda.is_initialized():
        return f"{kind}:{torch.cuda.current_device()}"
    return name
