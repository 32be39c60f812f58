// Few tiles and a long K, which the pieces overhang. A short K is not split.
//
// CASE odd: M=72 N=80 K=4360
// CASE dynamic: K=?4360
// CASE dynamic_short: K=?200
// CASE dynamic_rows: M=?3 N=40
// CASE few_rows: M=3 N=40
// CASE short: M=72 N=80 K=2048
// INPUT x: whole(-4, 5)
// INPUT w: whole(-4, 5)
// EXPECT: np.maximum(x @ w.T, 1)
// KERNELS: 3
// KERNELS odd: 2
// KERNELS few_rows: 2
// KERNELS short: 1
// SCHEDULE odd: (wgmma, TMA|mma.sync, cp.async|mfma|wmma).*\n(columns|rows)
// SCHEDULE few_rows: skinny.*\n(columns|rows)
// ONLY dynamic_short: sm_|gfx
// ONLY short: sm_|gfx
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<$Nx$Kxf16>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<$Mx$Nxf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %sums = linalg.matmul_transpose_b ins(%x, %w : tensor<$Mx$Kxf16>, tensor<$Nx$Kxf16>) outs(%zeros : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = arith.maximumf %sums, %ones : tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
