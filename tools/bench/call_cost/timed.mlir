!matrix = tensor<?x64xf32>
!square = tensor<64x64xf32>

// One launch, which bears the whole cost of a call.
func.func @add(%x: !matrix, %y: !matrix) -> !matrix {
  %sum = arith.addf %x, %y : !matrix
  return %sum : !matrix
}

// Four launches, with buffers between them.
func.func @layers(%x: !matrix, %w: !square) -> !matrix {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !matrix
  %empty = tensor.empty(%rows) : !matrix
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !matrix) -> !matrix
  %1 = linalg.matmul ins(%x, %w : !matrix, !square) outs(%zeros : !matrix) -> !matrix
  %2 = linalg.matmul ins(%1, %w : !matrix, !square) outs(%zeros : !matrix) -> !matrix
  %3 = linalg.matmul ins(%2, %w : !matrix, !square) outs(%zeros : !matrix) -> !matrix
  %4 = linalg.matmul ins(%3, %w : !matrix, !square) outs(%zeros : !matrix) -> !matrix
  return %4 : !matrix
}
