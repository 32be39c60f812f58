"""A repository that offers a built drykiln as the rules' toolchain."""

_PARTS = [
    "bin/drykiln",
    "bin/drykiln-run",
    "include/drykiln",
    "include/drykiln_dlpack.h",
    "include/drykiln_runtime.h",
    "lib/drykiln",
    "lib/libdrykiln_runtime.so",
]

_BUILD = """\
load("{}", "prefix_toolchain")

prefix_toolchain(name = "toolchain")
"""

def _drykiln_prebuilt(ctx):
    if bool(ctx.attr.path) == bool(ctx.attr.urls):
        fail("drykiln_prebuilt takes either `path` or `urls`")
    if ctx.attr.urls:
        ctx.download_and_extract(ctx.attr.urls, "archive", ctx.attr.sha256)
        prefix = ctx.path("archive").readdir(watch = "no")[0]
    else:
        prefix = ctx.workspace_root.get_child(ctx.attr.path)

    # One by one, since a prefix such as /usr/local holds much else.
    for part in _PARTS:
        source = prefix.get_child(part)
        if not source.exists:
            fail("%s is not an installed drykiln: it lacks %s" % (prefix, part))
        ctx.symlink(source, part)
    ctx.file("BUILD.bazel", _BUILD.format(Label(":toolchain.bzl")), executable = False)

drykiln_prebuilt = repository_rule(
    _drykiln_prebuilt,
    doc = "Register `@NAME//:toolchain`, and the rules build no compiler.",
    attrs = {
        "path": attr.string(doc = "An installed prefix or an unpacked archive; absolute, or from the workspace."),
        "sha256": attr.string(doc = "The archive's digest."),
        "urls": attr.string_list(doc = "In place of `path`: where the archive of //tools:archive is."),
    },
)
