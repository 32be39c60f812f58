// The functions of upstream's runner libraries. The expected lines are those of mlir-runner.
// ONLY: sim

memref.global "private" constant @bytes : memref<2xi8> = dense<[104, 105]>
memref.global "private" constant @halves : memref<2xf16> = dense<[0.1, -6.5e4]>
memref.global "private" constant @brains : memref<bf16> = dense<3.14>
memref.global "private" constant @reals : memref<2x2xf32> = dense<[[1.0, 2.5], [1.0e-7, 3.0e9]]>
llvm.mlir.global internal constant @format("%d%%\0A\00")

llvm.func @printf(!llvm.ptr, ...) -> i32
func.func private @printMemrefI8(memref<*xi8>) attributes {llvm.emit_c_interface}
func.func private @printMemrefF16(memref<*xf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefBF16(memref<*xbf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefC32(memref<*xcomplex<f32>>) attributes {llvm.emit_c_interface}
func.func private @printMemref2dF32(memref<2x2xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefShapeF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 attributes {llvm.emit_c_interface}
func.func private @rtclock() -> f64
func.func private @nanoTime() -> i64 attributes {llvm.emit_c_interface}
func.func private @printI64(i64)
func.func private @printNewline()

func.func @main() {
  %start = call @rtclock() : () -> f64
  %bytes = memref.get_global @bytes : memref<2xi8>
  %any_bytes = memref.cast %bytes : memref<2xi8> to memref<*xi8>
  call @printMemrefI8(%any_bytes) : (memref<*xi8>) -> ()
  %halves = memref.get_global @halves : memref<2xf16>
  %any_halves = memref.cast %halves : memref<2xf16> to memref<*xf16>
  call @printMemrefF16(%any_halves) : (memref<*xf16>) -> ()
  %brains = memref.get_global @brains : memref<bf16>
  %any_brains = memref.cast %brains : memref<bf16> to memref<*xbf16>
  call @printMemrefBF16(%any_brains) : (memref<*xbf16>) -> ()
  %z = complex.constant [1.5 : f32, -2.0 : f32] : complex<f32>
  %square = complex.mul %z, %z : complex<f32>
  %complex = memref.alloc() : memref<complex<f32>>
  memref.store %square, %complex[] : memref<complex<f32>>
  %any_complex = memref.cast %complex : memref<complex<f32>> to memref<*xcomplex<f32>>
  call @printMemrefC32(%any_complex) : (memref<*xcomplex<f32>>) -> ()

  %reals = memref.get_global @reals : memref<2x2xf32>
  %copy = memref.alloc() : memref<2x2xf32>
  linalg.copy ins(%reals : memref<2x2xf32>) outs(%copy : memref<2x2xf32>)
  call @printMemref2dF32(%copy) : (memref<2x2xf32>) -> ()
  %any_reals = memref.cast %reals : memref<2x2xf32> to memref<*xf32>
  %any_copy = memref.cast %copy : memref<2x2xf32> to memref<*xf32>
  call @printMemrefShapeF32(%any_copy) : (memref<*xf32>) -> ()
  %differences = call @verifyMemRefF32(%any_copy, %any_reals) : (memref<*xf32>, memref<*xf32>) -> i64
  call @printI64(%differences) : (i64) -> ()
  call @printNewline() : () -> ()

  %nanoseconds = call @nanoTime() : () -> i64
  %real = arith.sitofp %nanoseconds : i64 to f64
  %billion = arith.constant 1.0e9 : f64
  %now = arith.divf %real, %billion : f64
  %elapsed = arith.subf %now, %start : f64
  %hour = arith.constant 3600.0 : f64
  %magnitude = math.absf %elapsed : f64
  %is_recent = arith.cmpf olt, %magnitude, %hour : f64
  vector.print %is_recent : i1
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %all = arith.constant 100 : i32
  %length = llvm.call @printf(%format, %all) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
  return
}

// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 1 offset = 0 sizes = [2] strides = [1] data =
// CHECK: [h,  i]
// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 1 offset = 0 sizes = [2] strides = [1] data =
// CHECK: [0.0999756,  -64992]
// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 0 offset = 0 sizes = [] strides = [] data =
// CHECK: [3.14062]
// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 0 offset = 0 sizes = [] strides = [] data =
// CHECK: [(-1.75,-6)]
// CHECK: Memref base@ = {{0x[0-9a-f]+}} rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1] data =
// CHECK: [[1,   2.5],
// CHECK:  [1e-07,   3e+09]]
// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1]
// CHECK: 0
// CHECK: 1
// CHECK: 100%
