// Two products meet in a 16-bit result. Each has half of a tile's columns, which for TF32 can be 96.
//
// CASE tf32: M=133 N=200 K=36 T=f32
// CASE f16: K=72 T=f16
// FLAGS tf32: --tf32
// INPUT x: whole(-3, 4)
// INPUT w: whole(-3, 4)
// INPUT u: whole(-3, 4)
// EXPECT: (x @ w.T) * (x @ u.T)
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Kx$T>, %w: tensor<$Nx$Kx$T>, %u: tensor<$Nx$Kx$T>) -> tensor<$Mx$Nxbf16> {
  %zeros = arith.constant dense<0.0> : tensor<$Mx$Nxf32>
  %gate = linalg.matmul_transpose_b ins(%x, %w : tensor<$Mx$Kx$T>, tensor<$Nx$Kx$T>)
      outs(%zeros : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %up = linalg.matmul_transpose_b ins(%x, %u : tensor<$Mx$Kx$T>, tensor<$Nx$Kx$T>)
      outs(%zeros : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %product = arith.mulf %gate, %up : tensor<$Mx$Nxf32>
  %r = arith.truncf %product : tensor<$Mx$Nxf32> to tensor<$Mx$Nxbf16>
  return %r : tensor<$Mx$Nxbf16>
}
