// The default environment has only 32-bit types. Folding shows what the emulation computes.
// RUN spirv: drykiln-opt %s --convert-std-to-spirv --inline --canonicalize | FileCheck %s

func.func private @third_of_sum(%a: i8, %b: i8) -> i8 {
  %three = arith.constant 3 : i8
  %sum = arith.addi %a, %b : i8
  %third = arith.divsi %sum, %three : i8
  return %third : i8
}

// The byte of -18.
// CHECK-LABEL: @wraps() -> i32
// CHECK-NEXT: spirv.Constant 238 : i32
func.func @wraps() -> i8 {
  %hundred = arith.constant 100 : i8
  %third = call @third_of_sum(%hundred, %hundred) : (i8, i8) -> i8
  return %third : i8
}

// CHECK-LABEL: @lanes() -> i32
// CHECK-NEXT: spirv.Constant 278464 : i32
func.func @lanes() -> vector<3xi8> {
  %bytes = arith.constant dense<[-128, 127, 9]> : vector<3xi8>
  %ones = arith.constant dense<1> : vector<3xi8>
  %halves = arith.shrsi %bytes, %ones : vector<3xi8>
  return %halves : vector<3xi8>
}

// CHECK-LABEL: @index_has_64_bits() -> i32
// CHECK-NEXT: spirv.Constant 1 : i32
func.func @index_has_64_bits() -> i32 {
  %large = arith.constant 3000000000 : index
  %shift = arith.constant 32 : index
  %sum = arith.addi %large, %large : index
  %high = arith.shrui %sum, %shift : index
  %word = arith.index_cast %high : index to i32
  return %word : i32
}

// The sum is an f32, which is then rounded to the bits of an f16.
// CHECK-LABEL: @rounds(%arg0: i32) -> i32
// CHECK: %[[SUM:.*]] = spirv.FAdd %{{.*}} {no_contraction} : f32
// CHECK: spirv.Bitcast %[[SUM]] : f32 to i32
func.func @rounds(%x: f16) -> f16 {
  %sum = arith.addf %x, %x : f16
  return %sum : f16
}

// A counter is compared with its sign.
// CHECK-LABEL: @counts(
// CHECK: spirv.mlir.loop
// CHECK: spirv.ShiftRightArithmetic
// CHECK: spirv.SLessThan
func.func @counts(%from: i8, %to: i8, %step: i8) -> i8 {
  %last = scf.for %i = %from to %to step %step iter_args(%before = %from) -> i8 : i8 {
    scf.yield %i : i8
  }
  return %last : i8
}

// Seven halves take four words, and a store leaves its neighbour alone.
// CHECK-LABEL: @stores(
// CHECK-SAME: !spirv.ptr<!spirv.struct<(!spirv.array<4 x i32, stride=4> [0])>, StorageBuffer>
// CHECK-NOT: spirv.Store
// CHECK: spirv.AtomicAnd <Device> <None>
// CHECK: spirv.AtomicOr <Device> <None>
func.func @stores(%data: memref<7xf16>, %i: index, %x: f16) {
  memref.store %x, %data[%i] : memref<7xf16>
  return
}

// CHECK-LABEL: @adds(
// CHECK: spirv.AtomicCompareExchange <Workgroup>
func.func @adds(%i: index, %x: bf16) -> bf16 {
  %data = memref.alloc() : memref<6xbf16, #spirv.storage_class<Workgroup>>
  %old = memref.atomic_rmw addf %x, %data[%i] : (bf16, memref<6xbf16, #spirv.storage_class<Workgroup>>) -> bf16
  return %old : bf16
}
