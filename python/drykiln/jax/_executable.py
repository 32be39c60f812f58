"""A function compiled for one kind of call, and how JAX's arrays reach it and come back."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.mlir import ir

import drykiln
from drykiln import _devices
from drykiln.jax._lowering import lower, parse

# By DLPack's number for their memory.
_GPUS = {2: "cuda", 10: "hip"}


class Options(NamedTuple):
    device: str | None
    target: str | None
    tf32: bool


def gpu_of(leaves: Iterable[Any]) -> str | None:
    """The device of the first that is on a GPU, as "cuda:0"."""
    devices = (leaf.__dlpack_device__() for leaf in leaves if _is_on_gpu(leaf))
    return next((f"{_GPUS[kind]}:{ordinal}" for kind, ordinal in devices), None)


class Executable:
    """`gpu` is that of the arguments."""

    def __init__(self, exported: jax.export.Exported, options: Options, gpu: str | None) -> None:
        device, target, tf32 = options
        self._borrows = (
            gpu is not None
            and _devices.named(device) in ("auto", kind := gpu.partition(":")[0], gpu)
            and _devices.may_be(kind, "auto", [target] if target else None)
        )
        device = gpu if self._borrows else device

        module, used = parse(exported.mlir_module_serialized), exported.module_kept_var_idx
        main = ir.SymbolTable(module.operation)["main"]
        self._arguments = [(leaf, exported.in_avals[leaf]) for leaf in used]
        self._donated = [used[argument] for argument in _donated(main)]
        self._results, self._tree = exported.out_avals, exported.out_tree
        if self._donated and self._borrows:
            # XLA may still be reading that memory, so an update in place would need a copy first.
            del main.attributes["arg_attrs"]

        library = drykiln.compile(lower(module), target, device=device, tf32=tf32)
        self._main = drykiln.load(library, device, target=target).entry("main")

    def __call__(self, leaves: Sequence[Any]) -> Any:
        arguments = [self._plain(leaves[leaf], type_) for leaf, type_ in self._arguments]
        results = self._main(*arguments)
        results = results if isinstance(results, tuple) else (results,)
        if results and results[0].__dlpack_device__()[0] in _GPUS:
            arrays = [jax.dlpack.from_dlpack(result) for result in results]
        else:
            arrays = jax.device_put([result.numpy() for result in results])
        for leaf in self._donated:
            if isinstance(leaves[leaf], jax.Array):
                leaves[leaf].delete()
        return self._tree.unflatten(map(_typed, arrays, self._results))

    def _plain(self, leaf: Any, type_: Any) -> Any:
        """An array of the type that the program takes for `leaf`."""
        if type_.dtype == jax.dtypes.float0:
            return np.zeros(type_.shape, np.bool_)
        if _is_key(type_):
            data = jax.random.key_data(leaf)
            return self._plain(data, jax.typeof(data))
        return leaf if self._borrows and _is_on_gpu(leaf) else np.asarray(leaf, type_.dtype)


def _donated(main: ir.OpView) -> list[int]:
    """The arguments for which JAX has found a result."""
    all_ = main.attributes["arg_attrs"] if "arg_attrs" in main.attributes else []
    marks = ("tf.aliasing_output", "jax.buffer_donor")
    return [place for place, it in enumerate(all_) if any(mark in it for mark in marks)]


def _is_key(array: Any) -> bool:
    return not isinstance(array.dtype, np.dtype)


def _is_on_gpu(leaf: Any) -> bool:
    is_plain = isinstance(leaf, jax.Array) and not _is_key(leaf) and not leaf.is_deleted()
    return is_plain and leaf.__dlpack_device__()[0] in _GPUS


def _typed(array: jax.Array, type_: Any) -> Any:
    """Restores what MLIR's types do not say."""
    if _is_key(type_):
        return jax.random.wrap_key_data(array, dtype=type_.dtype)
    if type_.dtype == jax.dtypes.float0:
        return np.zeros(type_.shape, type_.dtype)
    if type_.weak_type:
        convert = jax.lax.convert_element_type_p
        return convert.bind(array, new_dtype=type_.dtype, weak_type=True, sharding=None)
    return array
