// Softmax over rows of 1000, for any number of rows. It compiles to one kernel.
func.func @main(%x: tensor<?x1000xf32>) -> tensor<?x1000xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x1000xf32>
  %empty = tensor.empty(%rows) : tensor<?x1000xf32>
  %y = linalg.softmax dimension(1)
      ins(%x : tensor<?x1000xf32>) outs(%empty : tensor<?x1000xf32>) -> tensor<?x1000xf32>
  return %y : tensor<?x1000xf32>
}
