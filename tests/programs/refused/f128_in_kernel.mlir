// Upstream crashes on this division.

func.func @main(%x: memref<f64>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = memref.load %x[] : memref<f64>
    %wide = arith.extf %v : f64 to f128  // error: `f128`
    %quotient = arith.divf %wide, %wide : f128
    %narrow = arith.truncf %quotient : f128 to f64
    memref.store %narrow, %x[] : memref<f64>
    gpu.terminator
  }
  return
}
