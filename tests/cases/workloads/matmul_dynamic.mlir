// Matrix product in f32 with M, N and K all dynamic. Two of its kernels run only when K is long
// and the result small.
//
// CASE full: M=?1023 N=?517 K=?769
// CASE odd: M=?129 N=?71 K=?53
// CASE tiny: M=?1 N=?2 K=?3
// CASE no_k: M=?5 N=?7 K=?0
// EXPECT: a @ b
// TOLERANCE: 1e-4
// KERNELS: 3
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
