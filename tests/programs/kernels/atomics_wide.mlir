// Every kind of atomic op in 64 bits, in global and in shared memory.
// ONLY: vulkan sim amd

func.func private @on_i64() {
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
  %l8589934593 = arith.constant 8589934593 : i64
  %one = arith.constant 1 : i64
  %start = arith.constant dense<3> : vector<10xi64>
  %global = memref.alloc() : memref<10xi64>
  %copy = memref.alloc() : memref<10xi64>
  vector.store %start, %global[%c0] : memref<10xi64>, vector<10xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) workgroup(%shared: memref<10xi64, 3>) {
    vector.store %start, %shared[%c0] : memref<10xi64, 3>, vector<10xi64>
    gpu.barrier
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 23 - 11)>(%tx)
    %long = arith.index_cast %seed : index to i64
    %x = arith.muli %long, %l8589934593 : i64
    %factor = arith.ori %x, %one : i64
    memref.atomic_rmw addi %x, %global[%c0] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw maxs %x, %global[%c1] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw mins %x, %global[%c2] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw maxu %x, %global[%c3] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw minu %x, %global[%c4] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw ori %x, %global[%c5] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw andi %factor, %global[%c6] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw muli %factor, %global[%c7] : (i64, memref<10xi64>) -> i64
    memref.atomic_rmw assign %one, %global[%c8] : (i64, memref<10xi64>) -> i64
    memref.generic_atomic_rmw %global[%c9] : memref<10xi64> {
    ^bb0(%old: i64):
      %once = arith.addi %old, %one : i64
      %twice = arith.addi %once, %one : i64
      memref.atomic_yield %twice : i64
    }
    memref.atomic_rmw addi %x, %shared[%c0] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw maxs %x, %shared[%c1] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw mins %x, %shared[%c2] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw maxu %x, %shared[%c3] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw minu %x, %shared[%c4] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw ori %x, %shared[%c5] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw andi %factor, %shared[%c6] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw muli %factor, %shared[%c7] : (i64, memref<10xi64, 3>) -> i64
    memref.atomic_rmw assign %one, %shared[%c8] : (i64, memref<10xi64, 3>) -> i64
    memref.generic_atomic_rmw %shared[%c9] : memref<10xi64, 3> {
    ^bb0(%old: i64):
      %once = arith.addi %old, %one : i64
      %twice = arith.addi %once, %one : i64
      memref.atomic_yield %twice : i64
    }
    gpu.barrier
    memref.copy %shared, %copy : memref<10xi64, 3> to memref<10xi64>
    gpu.terminator
  }
  %in_global = vector.load %global[%c0] : memref<10xi64>, vector<10xi64>
  vector.print %in_global : vector<10xi64>
  %in_copy = vector.load %copy[%c0] : memref<10xi64>, vector<10xi64>
  vector.print %in_copy : vector<10xi64>
  return
}

func.func private @on_f64() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c45 = arith.constant 45 : index
  %one = arith.constant 1.0 : f64
  %start = arith.constant dense<3.0> : vector<8xf64>
  %global = memref.alloc() : memref<8xf64>
  %copy = memref.alloc() : memref<8xf64>
  vector.store %start, %global[%c0] : memref<8xf64>, vector<8xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) workgroup(%shared: memref<8xf64, 3>) {
    vector.store %start, %shared[%c0] : memref<8xf64, 3>, vector<8xf64>
    gpu.barrier
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 23 - 11)>(%tx)
    %small = arith.index_cast %seed : index to i32
    %x = arith.sitofp %small : i32 to f64
    %factor = math.copysign %one, %x : f64
    memref.atomic_rmw addf %x, %global[%c0] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw maximumf %x, %global[%c1] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw minimumf %x, %global[%c2] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw maxnumf %x, %global[%c3] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw minnumf %x, %global[%c4] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw mulf %factor, %global[%c5] : (f64, memref<8xf64>) -> f64
    memref.atomic_rmw assign %one, %global[%c6] : (f64, memref<8xf64>) -> f64
    memref.generic_atomic_rmw %global[%c7] : memref<8xf64> {
    ^bb0(%old: f64):
      %once = arith.addf %old, %one : f64
      %twice = arith.addf %once, %one : f64
      memref.atomic_yield %twice : f64
    }
    memref.atomic_rmw addf %x, %shared[%c0] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw maximumf %x, %shared[%c1] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw minimumf %x, %shared[%c2] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw maxnumf %x, %shared[%c3] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw minnumf %x, %shared[%c4] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw mulf %factor, %shared[%c5] : (f64, memref<8xf64, 3>) -> f64
    memref.atomic_rmw assign %one, %shared[%c6] : (f64, memref<8xf64, 3>) -> f64
    memref.generic_atomic_rmw %shared[%c7] : memref<8xf64, 3> {
    ^bb0(%old: f64):
      %once = arith.addf %old, %one : f64
      %twice = arith.addf %once, %one : f64
      memref.atomic_yield %twice : f64
    }
    gpu.barrier
    memref.copy %shared, %copy : memref<8xf64, 3> to memref<8xf64>
    gpu.terminator
  }
  %in_global = vector.load %global[%c0] : memref<8xf64>, vector<8xf64>
  vector.print %in_global : vector<8xf64>
  %in_copy = vector.load %copy[%c0] : memref<8xf64>, vector<8xf64>
  vector.print %in_copy : vector<8xf64>
  return
}

func.func @main() {
  call @on_i64() : () -> ()
  call @on_f64() : () -> ()
  return
}
// CHECK: ( 17179869189, 94489280523, -94489280523, -8589934593, 0, -1, 1, -8885116487558174971, 1, 93 )
// CHECK: ( 17179869189, 94489280523, -94489280523, -8589934593, 0, -1, 1, -8885116487558174971, 1, 93 )
// CHECK: ( 5, 11, -11, 11, -11, -3, 1, 93 )
// CHECK: ( 5, 11, -11, 11, -11, -3, 1, 93 )
