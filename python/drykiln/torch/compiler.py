"""The backend of `torch.compile`."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd

import drykiln
from drykiln import _devices
from drykiln._files import StrPath

from .autotune import Autotuned, Entry, shared_record
from .ops import decompositions
from .ops.interception import intercepting
from .partition import Partition
from .region import Region
from .rewrites import simplify
from .training import split_passes
from .wrapper import Wrapper


@dataclasses.dataclass(frozen=True)
class Options:
    #: By default the tensors' own GPU, or for tensors on the host the best device that there is.
    device: str | None = None
    target: str | None = None
    #: Whether an op that drykiln lacks runs in PyTorch.
    fallback: bool = True
    #: Whether each region is tuned on its device, in its first call.
    max_autotune: bool = False
    #: The tuning record. That of `max_autotune` is by default in the cache.
    tuning: StrPath | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := given.keys() - known:
            raise ValueError(f"drykiln has no option {unknown.pop()!r}; it has {', '.join(known)}")
        return cls(**given)


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`torch.compile(model, backend="drykiln")` finds this by its entry point.

    A call goes as a graph anyway, so a `mode` decides only whether to tune.
    """
    implied = {"max_autotune": True} if mode and mode.startswith("max-autotune") else {}
    trace = aot_autograd(
        fw_compiler=functools.partial(_compile, Options.of({**implied, **(options or {})})),
        decompositions=decompositions(),
        partition_fn=split_passes,
        keep_inference_input_mutations=True,
    )
    with intercepting():
        compiled: Callable[..., Any] = trace(module, inputs)
    return compiled


def _compile(options: Options, module: fx.GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
    simplify(module.graph)
    partition = Partition(module.graph, options.fallback)
    wrapper = Wrapper(module, partition)
    sources = [step.text for step in partition.steps if isinstance(step, Region)]
    on_gpu = partition.device.type != "cpu"
    device = options.device or (_devices.named(partition.device) if on_gpu else None)
    settings: dict[str, Any] = {
        "device": device,
        "tf32": torch.backends.cuda.matmul.fp32_precision == "tf32",
    }

    def load(source: str, record: StrPath | None) -> drykiln.Program:
        library = drykiln.compile(source, options.target, tuning=record, **settings)
        return drykiln.load(library, device, target=options.target)

    def tune(source: str, entry: str, arguments: list[Any]) -> Entry:
        record = options.tuning or shared_record()
        drykiln.tune(source, record, arguments, entry=entry, target=options.target, **settings)
        return load(source, record).entry(entry)

    if options.max_autotune:
        for call, source in zip(wrapper.calls, sources, strict=True):
            call.entry = Autotuned(functools.partial(tune, source, call.__name__))
    elif wrapper.calls:
        program = load("".join(sources), options.tuning)
        for call in wrapper.calls:
            call.entry = program.entry(call.__name__)

    run = functools.partial(wrapper.module.forward)
    run._boxed_call = True  # type: ignore[attr-defined]
    return run
