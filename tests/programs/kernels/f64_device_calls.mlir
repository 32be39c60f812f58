// The kernel calls a function that calls another. x * x - x is exact in f64
// for these inputs and not in f32. The bits of each result are printed.

memref.global "private" constant @values : memref<3xf64> = dense<[16777217.0, -33554433.0, 1.0000152587890625]>

func.func private @square(%x: f64) -> f64 {
  %r = arith.mulf %x, %x : f64
  return %r : f64
}

func.func private @excess(%x: f64) -> f64 {
  %s = func.call @square(%x) : (f64) -> f64
  %r = arith.subf %s, %x : f64
  return %r : f64
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %data = memref.alloc() : memref<3xf64>
  %data_init = memref.get_global @values : memref<3xf64>
  memref.copy %data_init, %data : memref<3xf64> to memref<3xf64>
  %data_any = memref.cast %data : memref<3xf64> to memref<*xf64>
  gpu.host_register %data_any : memref<*xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %x = memref.load %data[%tx] : memref<3xf64>
    %r = func.call @excess(%x) : (f64) -> f64
    memref.store %r, %data[%tx] : memref<3xf64>
    gpu.terminator
  }
  scf.for %p = %c0 to %c3 step %c1 {
    %v = memref.load %data[%p] : memref<3xf64>
    %bits = arith.bitcast %v : f64 to i64
    vector.print %bits : i64
  }
  return
}

// CHECK: 4823355201182236672
// CHECK: 4832362400571195400
// CHECK: 4535124893481566208
