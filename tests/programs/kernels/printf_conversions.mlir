// Flags, widths and precisions, with the promotions of C, between two lines from the host.
// ONLY: vulkan vulkan-minimal sim amd

func.func @main() {
  %c1 = arith.constant 1 : index
  %i65 = arith.constant 65 : i32
  %i255 = arith.constant 255 : i32
  %l5000000000 = arith.constant 5000000000 : i64
  vector.print str "before\n"
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %byte = arith.constant -3 : i8
    %yes = arith.constant true
    %half = arith.constant 0.3 : f16
    %real = arith.constant -1234.5625 : f32
    gpu.printf "[%+05d] [%-4u] [%#x] [%hhu] [%c]\n", %byte, %yes, %i255, %byte, %i65 : i8, i1, i32, i8, i32
    gpu.printf "[%.4f] [%12.2e] [%g] [%llu] [%ld]\n", %half, %real, %real, %l5000000000, %sx : f16, f32, f32, i64, index
    gpu.terminator
  }
  vector.print str "after\n"
  return
}
// CHECK: before
// CHECK: [-0003] [1   ] [0xff] [253] [A]
// CHECK: [0.3000] [   -1.23e+03] [-1234.56] [5000000000] [1]
// CHECK: after
