// A vector times a matrix in either layout reads the matrix once, and the vector sparingly.
//
// CASE f16: N=1539 K=1024 T=f16
// CASE aligned: N=3072 K=768
// INPUT x: whole(-4, 5)
// INPUT w: whole(-4, 5)
// INPUT v: whole(-4, 5)
// EXPECT: x @ w.T
// EXPECT: x @ v
// SCHEDULE: for 4 results
// SCHEDULED aligned: (?!gfx)
// MOVES aligned: 2 * N * K * 2 * 1.3
func.func @main(%x: tensor<1x$Kx$T>, %w: tensor<$Nx$Kx$T>, %v: tensor<$Kx$Nx$T>) -> (tensor<1x$Nxf32>, tensor<1x$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1x$Nxf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x$Nxf32>) -> tensor<1x$Nxf32>
  %along_k = linalg.matmul_transpose_b ins(%x, %w : tensor<1x$Kx$T>, tensor<$Nx$Kx$T>) outs(%zeros : tensor<1x$Nxf32>) -> tensor<1x$Nxf32>
  %along_n = linalg.matmul ins(%x, %v : tensor<1x$Kx$T>, tensor<$Kx$Nx$T>) outs(%zeros : tensor<1x$Nxf32>) -> tensor<1x$Nxf32>
  return %along_k, %along_n : tensor<1x$Nxf32>, tensor<1x$Nxf32>
}
