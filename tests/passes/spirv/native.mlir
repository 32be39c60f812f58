// Ops on the types that an environment has become their like, whether or not they are used.
// RUN spirv: drykiln-opt %s --convert-std-to-spirv --split-input-file | FileCheck %s
// RUN !spirv: not drykiln-opt %s --convert-std-to-spirv 2>&1 | grep -q 'mlir:backends'

// CHECK-LABEL: spirv.func @ops(%arg0: i32, %arg1: f32, %arg2: vector<4xf32>)
// CHECK-NEXT: spirv.IAdd %arg0, %arg0 : i32
// CHECK-NEXT: spirv.GL.Exp %arg1 : f32
// CHECK-NEXT: spirv.FMul %arg2, %arg2 : vector<4xf32>
// CHECK-NEXT: spirv.Return
func.func @ops(%n: i32, %x: f32, %v: vector<4xf32>) {
  %sum = arith.addi %n, %n overflow<nsw> : i32
  %power = math.exp %x : f32
  %square = arith.mulf %v, %v : vector<4xf32>
  return
}

// -----

// Upstream has no conversion for these.
// CHECK-LABEL: spirv.func @library
// CHECK-NOT: {{arith\.|math\.}}
// CHECK: spirv.ReturnValue
func.func @library(%v: vector<2xf32>, %n: i32) -> vector<2xf32> {
  %error = math.erf %v : vector<2xf32>
  %power = math.ipowi %n, %n : i32
  %quotient = arith.floordivsi %power, %n : i32
  return %error : vector<2xf32>
}

// -----

// CHECK-LABEL: spirv.func @branches
// CHECK: %[[FIVE:.*]] = spirv.IEqual %arg0, %cst5_i32
// CHECK: spirv.BranchConditional %[[FIVE]], ^[[END:bb[0-9]]](%arg0 : i32)
// CHECK: %[[CALL:.*]] = spirv.FunctionCall @branches(%arg0)
// CHECK: spirv.Branch ^[[END]](%[[CALL]] : i32)
func.func @branches(%n: i32) -> i32 {
  cf.switch %n : i32, [default: ^again, 5: ^end(%n : i32)]
^end(%result: i32):
  return %result : i32
^again:
  %next = call @branches(%n) : (i32) -> i32
  cf.br ^end(%next : i32)
}

// -----

// Each module has its own environment.
// CHECK-LABEL: spirv.func @has(
// CHECK-SAME: !spirv.ptr<!spirv.struct<(!spirv.array<12 x f16, stride=2> [0])>, StorageBuffer>, %arg1: i64, %arg2: i8)
// CHECK: spirv.Load "StorageBuffer" %{{.*}} : f16
// CHECK: spirv.FAdd %{{.*}} : f16
// CHECK: spirv.SDiv %arg2, %arg2 : i8
// CHECK-LABEL: spirv.func @lacks(vector<2xi32>, i32)
module attributes {spirv.target_env = #spirv.target_env<
    #spirv.vce<v1.3, [Shader, Int8, Int64, Float16, StorageUniform16], [SPV_KHR_16bit_storage]>,
    #spirv.resource_limits<>>} {
  func.func @has(%data: memref<3x4xf16, #spirv.storage_class<StorageBuffer>>, %i: index, %n: i8) {
    %x = memref.load %data[%i, %i] : memref<3x4xf16, #spirv.storage_class<StorageBuffer>>
    %twice = arith.addf %x, %x : f16
    %one = arith.divsi %n, %n : i8
    return
  }
}
func.func private @lacks(index, i8) -> ()
