// RUN spirv: drykiln-opt %s --convert-std-to-spirv --split-input-file --verify-diagnostics | FileCheck %s
// RUN spirv: drykiln-opt %s --convert-std-to-spirv=byte-count-threshold=68 --split-input-file | grep -q 'array<17 x f32>'

// CHECK-LABEL: @words
// CHECK: %[[ARRAY:.*]] = spirv.Constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32> : !spirv.array<6 x i32>
// CHECK: %[[VARIABLE:.*]] = spirv.Variable : !spirv.ptr<!spirv.array<6 x i32>, Function>
// CHECK: spirv.Store "Function" %[[VARIABLE]], %[[ARRAY]]
// CHECK: spirv.AccessChain %[[VARIABLE]]
func.func @words(%i: index, %j: index) -> i32 {
  %table = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %x = tensor.extract %table[%i, %j] : tensor<2x3xi32>
  return %x : i32
}

// CHECK-LABEL: @exactly_64_bytes
// CHECK: spirv.Constant dense<16843009> : tensor<16xi32>
func.func @exactly_64_bytes(%i: index) -> i8 {
  %table = arith.constant dense<1> : tensor<64xi8>
  %x = tensor.extract %table[%i] : tensor<64xi8>
  return %x : i8
}

// -----

func.func @too_large(%i: index) -> f32 {
  // expected-error @below {{`tensor<17xf32>` takes 68 bytes, and a private array may take 64}}
  // expected-note @below {{raise `byte-count-threshold`}}
  %table = arith.constant dense<1.0> : tensor<17xf32>
  %x = tensor.extract %table[%i] : tensor<17xf32>
  return %x : f32
}
