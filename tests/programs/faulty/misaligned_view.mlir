// A view of floats starts at an odd byte.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bytes = gpu.alloc () : memref<64xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %floats = memref.view %bytes[%c1][] : memref<64xi8> to memref<4xf32>
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %floats[%tx] : memref<4xf32>  // fault: misaligned write of 4 bytes{{.*}}block [0, 0, 0], thread [0, 0, 0]
    gpu.terminator
  }
  return
}
