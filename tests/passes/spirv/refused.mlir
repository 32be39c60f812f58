// RUN spirv: drykiln-opt %s --convert-std-to-spirv=emulate-non-32-bit-scalar-types=false \
//   --split-input-file --verify-diagnostics

func.func @narrow(%n: i16) {
  // expected-error @below {{`i16` needs the SPIR-V capability Int16, which the target environment lacks}}
  // expected-note @below {{emulates it exactly}}
  %sum = arith.addi %n, %n : i16
  return
}

// -----

module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader, Int8], []>, #spirv.resource_limits<>>} {
  func.func @storage(%data: memref<4xi8>, %i: index) {
    // expected-error @below {{needs the SPIR-V capability StorageBuffer8BitAccess}}
    // expected-note @below {{emulates it exactly}}
    %x = memref.load %data[%i] : memref<4xi8>
    return
  }
}

// -----

func.func @double(%x: f64) {
  // expected-error @below {{`f64` needs the SPIR-V capability Float64}}
  // expected-note @below {{it is not emulated}}
  %sum = arith.addf %x, %x : f64
  return
}

// -----

func.func @beyond_32_bits(%data: memref<70000x70000xi32>, %i: index) {
  // expected-error @below {{is beyond the 4 GiB that SPIR-V can index}}
  %x = memref.load %data[%i, %i] : memref<70000x70000xi32>
  return
}

// -----

func.func @unknown_rows(%data: memref<?x?xi32>, %i: index) {
  // expected-error @below {{whose layout is not constant}}
  %x = memref.load %data[%i, %i] : memref<?x?xi32>
  return
}
