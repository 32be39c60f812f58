// Matrix product of f16 operands, accumulated and returned in f32.
//
// CASE full: M=4096 N=4096 K=4096
// CASE odd: M=67 N=131 K=101
// CASE aligned: M=256 N=128 K=128
// EXPECT: a @ b
// TOLERANCE: 2e-4
// KERNELS: 1
// SCHEDULE aligned: mma.* stages|mfma|wmma
// SCHEDULE full: mma.* stages|mfma|wmma
func.func @main(%a: tensor<$Mx$Kxf16>, %b: tensor<$Kx$Nxf16>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %init_e = tensor.empty() : tensor<$Mx$Nxf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf16>, tensor<$Kx$Nxf16>)
      outs(%init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
