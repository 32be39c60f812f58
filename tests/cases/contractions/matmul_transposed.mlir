// Either operand stored transposed, by a named op and by indexing maps.
//
// CASE odd: M=67 N=35 K=45
// CASE aligned: M=64 N=128 K=32
// EXPECT: at.T @ b
// EXPECT: a @ bt.T
// EXPECT: at.T @ bt.T
// TOLERANCE: 2e-5
// KERNELS: 3
func.func @main(%a: tensor<$Mx$Kxf32>, %at: tensor<$Kx$Mxf32>, %b: tensor<$Kx$Nxf32>, %bt: tensor<$Nx$Kxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %left_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %left_init = linalg.fill ins(%zero : f32) outs(%left_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %left = linalg.matmul_transpose_a
      ins(%at, %b : tensor<$Kx$Mxf32>, tensor<$Kx$Nxf32>)
      outs(%left_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %right = linalg.matmul_transpose_b
      ins(%a, %bt : tensor<$Mx$Kxf32>, tensor<$Nx$Kxf32>)
      outs(%left_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %both = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%at, %bt : tensor<$Kx$Mxf32>, tensor<$Nx$Kxf32>)
      outs(%left_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %left, %right, %both : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}
