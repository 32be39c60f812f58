// A loop in a kernel is checked as it would have been on the host.
// ONLY: sim vulkan

func.func @main() {
  %a = memref.alloc() : memref<4x8xi32>
  %one = arith.constant 1 : i32
  affine.for %j = 0 to 9 {
    affine.store %one, %a[1, %j] : memref<4x8xi32>  // fault: out of range
  }
  return
}
