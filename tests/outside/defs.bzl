"""Lists the crates that Rust targets name in their `deps`."""

load("@rules_rust//rust:defs.bzl", "rust_common")

def _direct_crates(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(out, json.encode({
        target.label.package: [crate.name for crate in target[rust_common.dep_info].direct_crates.to_list()]
        for target in ctx.attr.targets
    }))
    return DefaultInfo(files = depset([out]))

direct_crates = rule(
    _direct_crates,
    doc = "Writes NAME.json, which maps each target's package to the names of those crates.",
    attrs = {"targets": attr.label_list(providers = [rust_common.dep_info])},
)
