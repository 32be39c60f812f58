// A few rows, or columns, times a matrix in either layout. There is no cache, so MOVES counts the
// rows once for each block.
//
// CASE bf16: M=3 N=2048 K=256 T=bf16 W=bf16 S=f32
// CASE f32: M=2 T=f32 W=f32
// CASE odd: M=13 N=67 K=131 T=f16 W=f16
// CASE columns: M=45 N=3 K=?200
// CASE no_k: M=3 N=40 K=?0 T=f32 W=f32
// CASE i8: M=17 N=40 K=320 T=i8 W=i8 S=i32
// CASE mixed: M=1 N=48 K=256 T=bf16 W=i8 S=f32
// INPUT x: whole(-4, 5)
// INPUT w: whole(-128, 128)
// INPUT v: whole(-128, 128)
// INPUT start: whole(1, 9)
// EXPECT: start + x @ w.T
// EXPECT: start + x @ v
// KERNELS: 2
// KERNELS columns: 6
// KERNELS no_k: 6
// SCHEDULE: skinny
// SCHEDULE mixed: (mma|mfma).*skinny
// MOVES bf16: 2 * N * K * 2 * 1.3
// MOVES f32: 2 * N * K * 4 * 1.3
func.func @main(%x: tensor<$Mx$Kx$T>, %w: tensor<$Nx$Kx$W>, %v: tensor<$Kx$Nx$W>, %start: tensor<$Mx$Nx$S>) -> (tensor<$Mx$Nx$S>, tensor<$Mx$Nx$S>) {
  %along_k = linalg.matmul_transpose_b ins(%x, %w : tensor<$Mx$Kx$T>, tensor<$Nx$Kx$W>) outs(%start : tensor<$Mx$Nx$S>) -> tensor<$Mx$Nx$S>
  %along_n = linalg.matmul ins(%x, %v : tensor<$Mx$Kx$T>, tensor<$Kx$Nx$W>) outs(%start : tensor<$Mx$Nx$S>) -> tensor<$Mx$Nx$S>
  return %along_k, %along_n : tensor<$Mx$Nx$S>, tensor<$Mx$Nx$S>
}
