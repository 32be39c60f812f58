// Every kind of atomic op, on neighbouring elements of global and of shared memory.
// ONLY: vulkan vulkan-minimal sim amd

func.func private @on_i8() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %c45 = arith.constant 45 : index
  %one = arith.constant 1 : i8
  %start = arith.constant dense<3> : vector<10xi8>
  %global = memref.alloc() : memref<10xi8>
  %copy = memref.alloc() : memref<10xi8>
  vector.store %start, %global[%c0] : memref<10xi8>, vector<10xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) workgroup(%shared: memref<10xi8, 3>) {
    vector.store %start, %shared[%c0] : memref<10xi8, 3>, vector<10xi8>
    gpu.barrier
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 23 - 11)>(%tx)
    %small = arith.index_cast %seed : index to i32
    %x = arith.trunci %small : i32 to i8
    %factor = arith.ori %x, %one : i8
    memref.atomic_rmw addi %x, %global[%c0] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw maxs %x, %global[%c1] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw mins %x, %global[%c2] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw maxu %x, %global[%c3] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw minu %x, %global[%c4] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw ori %x, %global[%c5] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw andi %factor, %global[%c6] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw muli %factor, %global[%c7] : (i8, memref<10xi8>) -> i8
    memref.atomic_rmw assign %one, %global[%c8] : (i8, memref<10xi8>) -> i8
    memref.generic_atomic_rmw %global[%c9] : memref<10xi8> {
    ^bb0(%old: i8):
      %once = arith.addi %old, %one : i8
      %twice = arith.addi %once, %one : i8
      memref.atomic_yield %twice : i8
    }
    memref.atomic_rmw addi %x, %shared[%c0] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw maxs %x, %shared[%c1] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw mins %x, %shared[%c2] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw maxu %x, %shared[%c3] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw minu %x, %shared[%c4] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw ori %x, %shared[%c5] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw andi %factor, %shared[%c6] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw muli %factor, %shared[%c7] : (i8, memref<10xi8, 3>) -> i8
    memref.atomic_rmw assign %one, %shared[%c8] : (i8, memref<10xi8, 3>) -> i8
    memref.generic_atomic_rmw %shared[%c9] : memref<10xi8, 3> {
    ^bb0(%old: i8):
      %once = arith.addi %old, %one : i8
      %twice = arith.addi %once, %one : i8
      memref.atomic_yield %twice : i8
    }
    gpu.barrier
    memref.copy %shared, %copy : memref<10xi8, 3> to memref<10xi8>
    gpu.terminator
  }
  %in_global = vector.load %global[%c0] : memref<10xi8>, vector<10xi8>
  vector.print %in_global : vector<10xi8>
  %in_copy = vector.load %copy[%c0] : memref<10xi8>, vector<10xi8>
  vector.print %in_copy : vector<10xi8>
  return
}

func.func private @on_i32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %c45 = arith.constant 45 : index
  %one = arith.constant 1 : i32
  %start = arith.constant dense<3> : vector<10xi32>
  %global = memref.alloc() : memref<10xi32>
  %copy = memref.alloc() : memref<10xi32>
  vector.store %start, %global[%c0] : memref<10xi32>, vector<10xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) workgroup(%shared: memref<10xi32, 3>) {
    vector.store %start, %shared[%c0] : memref<10xi32, 3>, vector<10xi32>
    gpu.barrier
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 23 - 11)>(%tx)
    %small = arith.index_cast %seed : index to i32
    %x = arith.muli %small, %one : i32
    %factor = arith.ori %x, %one : i32
    memref.atomic_rmw addi %x, %global[%c0] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw maxs %x, %global[%c1] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw mins %x, %global[%c2] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw maxu %x, %global[%c3] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw minu %x, %global[%c4] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw ori %x, %global[%c5] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw andi %factor, %global[%c6] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw muli %factor, %global[%c7] : (i32, memref<10xi32>) -> i32
    memref.atomic_rmw assign %one, %global[%c8] : (i32, memref<10xi32>) -> i32
    memref.generic_atomic_rmw %global[%c9] : memref<10xi32> {
    ^bb0(%old: i32):
      %once = arith.addi %old, %one : i32
      %twice = arith.addi %once, %one : i32
      memref.atomic_yield %twice : i32
    }
    memref.atomic_rmw addi %x, %shared[%c0] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw maxs %x, %shared[%c1] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw mins %x, %shared[%c2] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw maxu %x, %shared[%c3] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw minu %x, %shared[%c4] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw ori %x, %shared[%c5] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw andi %factor, %shared[%c6] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw muli %factor, %shared[%c7] : (i32, memref<10xi32, 3>) -> i32
    memref.atomic_rmw assign %one, %shared[%c8] : (i32, memref<10xi32, 3>) -> i32
    memref.generic_atomic_rmw %shared[%c9] : memref<10xi32, 3> {
    ^bb0(%old: i32):
      %once = arith.addi %old, %one : i32
      %twice = arith.addi %once, %one : i32
      memref.atomic_yield %twice : i32
    }
    gpu.barrier
    memref.copy %shared, %copy : memref<10xi32, 3> to memref<10xi32>
    gpu.terminator
  }
  %in_global = vector.load %global[%c0] : memref<10xi32>, vector<10xi32>
  vector.print %in_global : vector<10xi32>
  %in_copy = vector.load %copy[%c0] : memref<10xi32>, vector<10xi32>
  vector.print %in_copy : vector<10xi32>
  return
}

func.func private @on_f16() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c45 = arith.constant 45 : index
  %one = arith.constant 1.0 : f16
  %start = arith.constant dense<3.0> : vector<8xf16>
  %global = memref.alloc() : memref<8xf16>
  %copy = memref.alloc() : memref<8xf16>
  vector.store %start, %global[%c0] : memref<8xf16>, vector<8xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) workgroup(%shared: memref<8xf16, 3>) {
    vector.store %start, %shared[%c0] : memref<8xf16, 3>, vector<8xf16>
    gpu.barrier
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 23 - 11)>(%tx)
    %small = arith.index_cast %seed : index to i32
    %x = arith.sitofp %small : i32 to f16
    %factor = math.copysign %one, %x : f16
    memref.atomic_rmw addf %x, %global[%c0] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw maximumf %x, %global[%c1] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw minimumf %x, %global[%c2] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw maxnumf %x, %global[%c3] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw minnumf %x, %global[%c4] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw mulf %factor, %global[%c5] : (f16, memref<8xf16>) -> f16
    memref.atomic_rmw assign %one, %global[%c6] : (f16, memref<8xf16>) -> f16
    memref.generic_atomic_rmw %global[%c7] : memref<8xf16> {
    ^bb0(%old: f16):
      %once = arith.addf %old, %one : f16
      %twice = arith.addf %once, %one : f16
      memref.atomic_yield %twice : f16
    }
    memref.atomic_rmw addf %x, %shared[%c0] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw maximumf %x, %shared[%c1] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw minimumf %x, %shared[%c2] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw maxnumf %x, %shared[%c3] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw minnumf %x, %shared[%c4] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw mulf %factor, %shared[%c5] : (f16, memref<8xf16, 3>) -> f16
    memref.atomic_rmw assign %one, %shared[%c6] : (f16, memref<8xf16, 3>) -> f16
    memref.generic_atomic_rmw %shared[%c7] : memref<8xf16, 3> {
    ^bb0(%old: f16):
      %once = arith.addf %old, %one : f16
      %twice = arith.addf %once, %one : f16
      memref.atomic_yield %twice : f16
    }
    gpu.barrier
    memref.copy %shared, %copy : memref<8xf16, 3> to memref<8xf16>
    gpu.terminator
  }
  %in_global = vector.load %global[%c0] : memref<8xf16>, vector<8xf16>
  vector.print %in_global : vector<8xf16>
  %in_copy = vector.load %copy[%c0] : memref<8xf16>, vector<8xf16>
  vector.print %in_copy : vector<8xf16>
  return
}

func.func @main() {
  call @on_i8() : () -> ()
  call @on_i32() : () -> ()
  call @on_f16() : () -> ()
  return
}
// CHECK: ( 5, 11, -11, -1, 0, -1, 1, 5, 1, 93 )
// CHECK: ( 5, 11, -11, -1, 0, -1, 1, 5, 1, 93 )
// CHECK: ( 5, 11, -11, -1, 0, -1, 1, 1126229765, 1, 93 )
// CHECK: ( 5, 11, -11, -1, 0, -1, 1, 1126229765, 1, 93 )
// CHECK: ( 5, 11, -11, 11, -11, -3, 1, 93 )
// CHECK: ( 5, 11, -11, 11, -11, -3, 1, 93 )
