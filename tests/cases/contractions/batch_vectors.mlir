// Batched matrix-vector and vector-matrix products.
//
// CASE odd: B=5 M=13 K=131
// EXPECT: einsum("bmk,bk->bm", a, x)
// EXPECT: einsum("bm,bmk->bk", y, a)
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Bx$Mx$Kxf32>, %x: tensor<$Bx$Kxf32>, %y: tensor<$Bx$Mxf32>) -> (tensor<$Bx$Mxf32>, tensor<$Bx$Kxf32>) {
  %zero = arith.constant 0.0 : f32
  %column_empty = tensor.empty() : tensor<$Bx$Mxf32>
  %column_init = linalg.fill ins(%zero : f32) outs(%column_empty : tensor<$Bx$Mxf32>) -> tensor<$Bx$Mxf32>
  %column = linalg.batch_matvec
      ins(%a, %x : tensor<$Bx$Mx$Kxf32>, tensor<$Bx$Kxf32>)
      outs(%column_init : tensor<$Bx$Mxf32>) -> tensor<$Bx$Mxf32>
  %row_empty = tensor.empty() : tensor<$Bx$Kxf32>
  %row_init = linalg.fill ins(%zero : f32) outs(%row_empty : tensor<$Bx$Kxf32>) -> tensor<$Bx$Kxf32>
  %row = linalg.batch_vecmat
      ins(%y, %a : tensor<$Bx$Mxf32>, tensor<$Bx$Mx$Kxf32>)
      outs(%row_init : tensor<$Bx$Kxf32>) -> tensor<$Bx$Kxf32>
  return %column, %row : tensor<$Bx$Mxf32>, tensor<$Bx$Kxf32>
}
