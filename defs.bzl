"""drykiln's public rules. docs/bazel.md describes them. Every other .bzl file is private."""

load("//mlir:build_defs.bzl", _if_cuda_available = "if_cuda_available", _requires_cuda = "requires_cuda")
load("//tools/rules:library.bzl", _gpu_library = "gpu_library")
load("//tools/rules:prebuilt.bzl", _drykiln_prebuilt = "drykiln_prebuilt")
load("//tools/rules:test.bzl", _gpu_test = "gpu_test")

gpu_library = _gpu_library
gpu_test = _gpu_test
if_cuda_available = _if_cuda_available
requires_cuda = _requires_cuda
drykiln_prebuilt = _drykiln_prebuilt
