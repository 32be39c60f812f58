// relu(x @ w + bias). The bias and the ReLU run inside the matrix product's kernel.
func.func @main(%x: tensor<100x300xf32>, %w: tensor<300x200xf32>, %bias: tensor<200xf32>)
    -> tensor<100x200xf32> {
  %empty = tensor.empty() : tensor<100x200xf32>
  %start = linalg.broadcast ins(%bias : tensor<200xf32>)
      outs(%empty : tensor<100x200xf32>) dimensions = [0]
  %sum = linalg.matmul ins(%x, %w : tensor<100x300xf32>, tensor<300x200xf32>)
      outs(%start : tensor<100x200xf32>) -> tensor<100x200xf32>
  %zeros = arith.constant dense<0.0> : tensor<100x200xf32>
  %y = linalg.max ins(%sum, %zeros : tensor<100x200xf32>, tensor<100x200xf32>)
      outs(%empty : tensor<100x200xf32>) -> tensor<100x200xf32>
  return %y : tensor<100x200xf32>
}
