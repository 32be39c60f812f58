// RUN: drykiln-translate %s --mlir-to-llvmir --split-input-file --verify-diagnostics

llvm.func @f() {
  // expected-error @below {{`cir.srcloc` must be an integer of at most 64 bits}}
  llvm.return {cir.srcloc = "42"}
}

// -----

llvm.func @f() {
  // expected-error @below {{`cir.riscv_nontemporal_domain` must be an integer of at most 32 bits}}
  llvm.return {cir.riscv_nontemporal_domain = 4294967296}
}

// -----

llvm.func @f() {
  // expected-error @below {{`cir.amdgpu_no_remote_memory` must be a unit attribute}}
  llvm.return {cir.amdgpu_no_remote_memory = false}
}

// -----

// expected-error @below {{`cir.amdgpu_printf_kind` must be a string}}
module attributes {cir.amdgpu_printf_kind = 1} {}
