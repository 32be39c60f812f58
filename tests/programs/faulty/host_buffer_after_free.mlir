// ONLY: sim vulkan

func.func @main() {
  %buffer = memref.alloc() : memref<8xi32>
  %one = arith.constant 1 : i32
  memref.dealloc %buffer : memref<8xi32>
  linalg.fill ins(%one : i32) outs(%buffer : memref<8xi32>)  // fault: use after free
  return
}
