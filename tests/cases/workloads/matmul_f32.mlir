// Matrix product in full f32: operands rounded to TF32 miss the tolerance.
//
// CASE full: M=1024 N=1024 K=1024
// CASE odd: M=131 N=67 K=101
// CASE aligned: M=128 N=256 K=64
// EXPECT: a @ b
// TOLERANCE: 1e-4
// KERNELS: 1
// SCHEDULE: contraction
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Kx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %init_e = tensor.empty() : tensor<$Mx$Nxf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
