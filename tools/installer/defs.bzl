"""A program that copies files into a relocatable prefix, and an archive of that prefix."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//mlir:build_defs.bzl", "VERSION")
load("//third_party:bundle.bzl", "BundleInfo")

def _installer(ctx):
    rows = []
    for action, targets in [("strip", ctx.attr.binaries), ("copy", ctx.attr.files)]:
        rows += [(action, file, folder) for target, folder in targets.items() for file in target.files.to_list()]
    for bundle in ctx.attr.bundles:
        for path, file in bundle[BundleInfo].files.items():
            rows.append(("copy", file, "lib/drykiln/" + path.rpartition("/")[0]))

    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = script,
        is_executable = True,
        substitutions = {
            "@FILES@": "\n".join(["%s %s %s" % (action, file.short_path, folder) for action, file, folder in rows]),
            "@STRIP@": ctx.file._strip.short_path,
            "@WORKSPACE@": ctx.workspace_name,
        },
    )
    return DefaultInfo(executable = script, runfiles = ctx.runfiles([ctx.file._strip] + [row[1] for row in rows]))

installer = rule(
    _installer,
    attrs = {
        "binaries": attr.label_keyed_string_dict(doc = "The folder for each program or library; these are stripped."),
        "bundles": attr.label_list(providers = [BundleInfo], doc = "What goes under lib/drykiln/."),
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "The folder for each target's plain files."),
        "_strip": attr.label(allow_single_file = True, default = "@sdk//:bin/llvm-strip"),
        "_template": attr.label(allow_single_file = True, default = ":install.sh"),
    },
    executable = True,
)

# Nothing of the machine, the user or the time goes in, so the same files give the same bytes.
_PACK = """
set -euo pipefail
installer=$1 zstd=$2 name=$3 archive=$4
stage=$(mktemp -d "$archive.XXXXXX")
trap 'rm -rf "$stage"' EXIT
"$installer" "$stage/$name" 2>"$stage/log" || { cat "$stage/log" >&2; exit 1; }
LC_ALL=C tar -c -C "$stage" --format=gnu --sort=name --mtime=2000-01-01T00:00Z --owner=0 --group=0 \\
  --numeric-owner --mode=u+w,go=rX "$name" | "$zstd" -q --long -o "$archive"
"""

def _archive(ctx):
    name = "drykiln-%s-linux-x86_64%s" % (VERSION, "-cuda" if ctx.attr._cuda[BuildSettingInfo].value else "")
    out = ctx.actions.declare_file(name + ".tar.zst")
    ctx.actions.run_shell(
        command = _PACK,
        arguments = [ctx.executable.installer.path, ctx.file._zstd.path, name, out.path],
        tools = [ctx.executable.installer, ctx.file._zstd],
        outputs = [out],
        mnemonic = "DrykilnArchive",
        use_default_shell_env = True,
    )
    return DefaultInfo(files = depset([out]))

archive = rule(
    _archive,
    doc = "A .tar.zst that holds one folder, into which `installer` has installed.",
    attrs = {
        "installer": attr.label(cfg = "target", executable = True),
        "_cuda": attr.label(default = "//mlir:cuda"),
        "_zstd": attr.label(allow_single_file = True, default = "@sdk//:bin/zstd"),
    },
)
