"""A program that copies files into a relocatable prefix."""

load("//third_party:bundle.bzl", "BundleInfo")

def _installer(ctx):
    rows = []
    for action, targets in [("strip", ctx.attr.binaries), ("copy", ctx.attr.files)]:
        rows += [(action, target.files.to_list()[0], folder) for target, folder in targets.items()]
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
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "The folder for each plain file."),
        "_strip": attr.label(allow_single_file = True, default = "@sdk//:bin/llvm-strip"),
        "_template": attr.label(allow_single_file = True, default = ":install.sh"),
    },
    executable = True,
)
