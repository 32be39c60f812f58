// A chain of kernels whose intermediates have one size, while an early one is needed at the
// end.
//
// CASE odd: N=37
// INPUT x: whole(-2, 3)
// INPUT w: whole(-1, 2)
// EXPECT: x @ w @ w @ w @ w + x @ w
func.func @main(%x: tensor<$Nx$Nxi32>, %w: tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32> {
  %zero = arith.constant 0 : i32
  %first_empty = tensor.empty() : tensor<$Nx$Nxi32>
  %first_init = linalg.fill ins(%zero : i32) outs(%first_empty : tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32>
  %first = linalg.matmul
      ins(%x, %w : tensor<$Nx$Nxi32>, tensor<$Nx$Nxi32>)
      outs(%first_init : tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32>
  %second = linalg.matmul
      ins(%first, %w : tensor<$Nx$Nxi32>, tensor<$Nx$Nxi32>)
      outs(%first_init : tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32>
  %third = linalg.matmul
      ins(%second, %w : tensor<$Nx$Nxi32>, tensor<$Nx$Nxi32>)
      outs(%first_init : tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32>
  %r = linalg.matmul
      ins(%third, %w : tensor<$Nx$Nxi32>, tensor<$Nx$Nxi32>)
      outs(%first : tensor<$Nx$Nxi32>) -> tensor<$Nx$Nxi32>
  return %r : tensor<$Nx$Nxi32>
}
