// A row of a box must be a multiple of 16 bytes, which only the driver checks.
// ONLY: hopper

!map = !nvgpu.tensormap.descriptor<tensor = memref<4xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>

func.func @main() {
  %c3 = arith.constant 3 : index
  %device = gpu.alloc () : memref<8xf32>
  %unranked = memref.cast %device : memref<8xf32> to memref<*xf32>
  %map = nvgpu.tma.create.descriptor %unranked box[%c3] : memref<*xf32> -> !map  // fault: a multiple of 16 bytes
  return
}
