"""Where the rules get drykiln from: this repository's source, or an installed prefix."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//third_party:bundle.bzl", "BundleInfo", "bundle")

TOOLCHAIN_TYPE = Label(":toolchain_type")

# drykiln's own workspace builds the programs anyway, and a second copy would double its build.
_PROGRAMS = "exec" if TOOLCHAIN_TYPE.repo_name else "target"

_LINUX_X86_64 = [Label("@platforms//cpu:x86_64"), Label("@platforms//os:linux")]

def _toolchain_info(ctx):
    toolkit = ctx.attr.toolkit[BundleInfo].files
    if ctx.attr._cuda[BuildSettingInfo].value and not toolkit:
        fail("--@drykiln//mlir:cuda is set, and this drykiln was packaged without --config=cuda")

    # Laid out as runfiles are. The compiler's real ones would make lavapipe an input of each action.
    links = []
    for path, file in toolkit.items():
        links.append(ctx.actions.declare_file(paths.join(ctx.label.name, "drykiln.bundle", path)))
        ctx.actions.symlink(output = links[-1], target_file = file)
    root = paths.join(ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package, ctx.label.name)

    return platform_common.ToolchainInfo(
        compiler = ctx.executable.compiler,
        compiler_env = {"RUNFILES_DIR": root},
        compiler_files = links,
        lavapipe = ctx.attr.lavapipe[DefaultInfo].default_runfiles,
        runner = ctx.executable.runner,
        runtime = ctx.attr.runtime[CcInfo],
    )

_drykiln_toolchain = rule(
    _toolchain_info,
    attrs = {
        "compiler": attr.label(allow_files = True, cfg = _PROGRAMS, executable = True),
        "lavapipe": attr.label(providers = [BundleInfo]),
        "runner": attr.label(allow_files = True, cfg = _PROGRAMS, executable = True),
        "runtime": attr.label(providers = [CcInfo]),
        "toolkit": attr.label(providers = [BundleInfo]),
        "_cuda": attr.label(default = "//mlir:cuda"),
    },
)

def drykiln_toolchain(name, **parts):
    """A toolchain for `register_toolchains`."""
    _drykiln_toolchain(name = name + "_parts", tags = ["manual"], **parts)
    native.toolchain(
        name = name,
        exec_compatible_with = _LINUX_X86_64,
        target_compatible_with = _LINUX_X86_64,
        toolchain = name + "_parts",
        toolchain_type = TOOLCHAIN_TYPE,
    )

def prefix_toolchain(name):
    """The toolchain of a package that is laid out as an installed prefix."""
    bundled = "lib/drykiln/"
    for part, folder in {"lavapipe": "vulkan", "toolkit": "cuda"}.items():
        files = native.glob([bundled + folder + "/**"], allow_empty = True)
        bundle(name = part, folders = {file: paths.dirname(file).removeprefix(bundled) for file in files})
    native.cc_library(
        name = "runtime",
        srcs = ["lib/libdrykiln_runtime.so"],
        hdrs = native.glob(["include/**"]),
        strip_include_prefix = "include",
    )
    drykiln_toolchain(
        name = name,
        compiler = "bin/drykiln",
        lavapipe = ":lavapipe",
        runner = "bin/drykiln-run",
        runtime = ":runtime",
        toolkit = ":toolkit",
    )

toolchain_runtime = rule(
    lambda ctx: ctx.toolchains[TOOLCHAIN_TYPE].runtime,
    doc = "The C runtime of the toolchain in use, as a C++ library.",
    toolchains = [TOOLCHAIN_TYPE],
)
