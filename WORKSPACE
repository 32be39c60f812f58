# The way in for --config=workspace. MODULE.bazel is the main one; both share //third_party:repositories.bzl.
workspace(name = "drykiln")

load("//third_party/rules:archives.bzl", "rule_set_archives")

rule_set_archives()

load("@rules_rust//rust:repositories.bzl", "rules_rust_dependencies")

rules_rust_dependencies()

load("//third_party:repositories.bzl", "drykiln_repositories")

drykiln_repositories()

register_toolchains("@sdk//:all", "//tools/rules:from_source")
