// RUN nvptx: drykiln-opt %s --drykiln-lower-launches --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: gpu.func @main_kernel(%{{[a-zA-Z0-9_]+}}: memref<?xf32>{{.*}} known_block_size = array<i32: 32, 1, 1>
// CHECK: gpu.launch_func @{{[a-zA-Z0-9_]+}}::@main_kernel
func.func @main(%rows: index) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %out = gpu.alloc(%rows) : memref<?x32xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    memref.store %zero, %out[%bx, %tx] : memref<?x32xf32>
    gpu.terminator
  }
  return
}

// -----

func.func @main(%n: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    // expected-error @below {{`vector.print` cannot run in a kernel}}
    // expected-note @below {{use `gpu.printf`}}
    vector.print %tx : index
    gpu.terminator
  }
  return
}
