"""How drykiln's crates are built, and what a build holds."""

load("@bazel_skylib//rules:write_file.bzl", "write_file")
load("@rules_rust//rust:defs.bzl", "rust_binary", "rust_library", "rust_shared_library", "rust_test")

VERSION = "0.1.0"

def if_cuda_available(if_true, if_false = []):
    """Selects `if_true` under --config=cuda."""
    return select({Label("//mlir/config:cuda_available"): if_true, "//conditions:default": if_false})

def if_backend(backend, if_true, if_false = []):
    """Selects `if_true` when --//mlir:backends holds `backend`."""
    return select({Label("//mlir/config:has_" + backend): if_true, "//conditions:default": if_false})

def backend_features():
    """For `crate_features`: the name of each backend that the build holds."""
    return if_backend("nvptx", ["nvptx"]) + if_backend("amdgpu", ["amdgpu"]) + if_backend("spirv", ["spirv"])

def requires_cuda():
    """For `target_compatible_with`: without CUDA, wildcards skip the target and naming it is an error."""
    return if_cuda_available([], [Label("//mlir/config:needs_--config=cuda"), Label("//mlir:cuda=true")])

def requires_backend(backend):
    """For `target_compatible_with`: as `requires_cuda`, for a backend."""
    return if_backend(backend, [], [Label("//mlir/config:needs_backend_" + backend)])

def weak_stub(name, symbol, **kwargs):
    """A C library that weakly defines `const void *symbol(void)` to return null.

    Args:
      name: the library's name.
      symbol: the function, which a strong definition elsewhere in a program replaces.
      **kwargs: passed to cc_library.
    """
    write_file(
        name = name + "_source",
        out = name + ".c",
        content = ["__attribute__((weak)) const void *%s(void) { return 0; }" % symbol, ""],
    )
    native.cc_library(name = name, srcs = [name + ".c"], linkstatic = True, **kwargs)

def _crate(rule, name, srcs, unsafe = False, rustc_flags = [], **kwargs):
    lints = ["-Wclippy::undocumented_unsafe_blocks"] + ([] if unsafe else ["-Dunsafe_code"])
    rule(name = name, srcs = srcs, edition = "2024", rustc_flags = lints + rustc_flags, version = VERSION, **kwargs)

def _test(name, srcs, rustc_flags = [], **kwargs):
    # A unit test compiles its whole crate again. Unoptimised, that is quick, and overflow is checked.
    _crate(rust_test, name, srcs, rustc_flags = ["-Copt-level=0"] + rustc_flags, **kwargs)

def _unit_test(name, crate, test_deps, test_data, test_env, kwargs):
    shared = ["crate_features", "rustc_flags", "tags", "target_compatible_with", "unsafe"]
    _test(
        name,
        srcs = [],
        crate = crate,
        data = test_data,
        deps = test_deps,
        env = test_env,
        **{key: kwargs[key] for key in shared if key in kwargs}
    )

def drykiln_library(name, srcs = None, unit_test = True, test_deps = [], test_data = [], test_env = {}, **kwargs):
    """The crate `drykiln_NAME`, and `:NAME_test` for the unit tests in it.

    Args:
      name: the target's name.
      srcs: by default, the package's .rs files but main.rs and those under tests/.
      unit_test: False for a crate with no unit tests.
      test_deps: what only the unit tests depend on.
      test_data: files that the unit tests read.
      test_env: their environment; expands $(rootpath).
      **kwargs: passed to rust_library, but for `unsafe = True`, which allows unsafe code.
    """
    kwargs.setdefault("crate_name", "drykiln_" + name)
    _crate(rust_library, name, srcs or native.glob(["**/*.rs"], ["main.rs", "tests/**"]), **kwargs)
    if unit_test:
        _unit_test(name + "_test", name, test_deps, test_data, test_env, kwargs)

def drykiln_binary(name, srcs = None, unit_test = False, test_deps = [], test_data = [], test_env = {}, **kwargs):
    """A program. The arguments are those of `drykiln_library`; `srcs` defaults to all but tests/."""
    _crate(rust_binary, name, srcs or native.glob(["**/*.rs"], ["tests/**"]), **kwargs)
    if unit_test:
        _unit_test(name + "_test", name, test_deps, test_data, test_env, kwargs)

def drykiln_shared_library(name, srcs, **kwargs):
    """libNAME.so, with a C ABI."""
    _crate(rust_shared_library, name, srcs, **kwargs)

def drykiln_test(name, srcs, **kwargs):
    """A Rust test of other crates' public interfaces."""
    _test(name, srcs, **kwargs)

def cxx_bridge(name, src, deps = []):
    """The C++ half of the `#[cxx::bridge]` in `src`, as SRC.h and SRC.cc.

    Args:
      name: a cc_library for the crate to depend on. Shims that use the bridge's types depend on `NAME_header`.
      src: the Rust file.
      deps: libraries with the headers that the bridge includes.
    """
    generator = Label("//third_party/rust:cxx_generate")
    native.genrule(
        name = name + "_generate",
        srcs = [src],
        outs = [src + ".h", src + ".cc"],
        cmd = "$(execpath %s) $< $(OUTS)" % generator,
        tools = [generator],
    )
    native.cc_library(name = name + "_header", hdrs = [src + ".h"], deps = [Label("@crates//:cxx_header")])
    native.cc_library(name = name, srcs = [src + ".cc"], deps = deps + [name + "_header"], linkstatic = True)
