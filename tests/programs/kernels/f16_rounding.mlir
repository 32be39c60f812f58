// (x + 2048) - 2048 in f16. The sum must be rounded to f16 before the
// subtraction, and the last one overflows. Carrying the values in f32 returns
// the inputs unchanged, which is wrong.

memref.global "private" constant @values : memref<5xf16> = dense<[1.0, 3.0, 0.5, 1001.0, 63488.0]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %data = memref.alloc() : memref<5xf16>
  %data_init = memref.get_global @values : memref<5xf16>
  memref.copy %data_init, %data : memref<5xf16> to memref<5xf16>
  %data_any = memref.cast %data : memref<5xf16> to memref<*xf16>
  gpu.host_register %data_any : memref<*xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1) {
    %big = arith.constant 2048.0 : f16
    %x = memref.load %data[%tx] : memref<5xf16>
    %up = arith.addf %x, %big : f16
    %down = arith.subf %up, %big : f16
    memref.store %down, %data[%tx] : memref<5xf16>
    gpu.terminator
  }
  scf.for %p = %c0 to %c5 step %c1 {
    %v = memref.load %data[%p] : memref<5xf16>
    %wide = arith.extf %v : f16 to f32
    vector.print %wide : f32
  }
  return
}

// CHECK: 0
// CHECK: 4
// CHECK: 0
// CHECK: 1000
// CHECK: inf
