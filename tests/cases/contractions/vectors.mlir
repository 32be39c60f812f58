// Matrix-vector, vector-matrix and dot products.
//
// CASE odd: M=67 K=1031
// CASE aligned: M=128 K=512
// CASE dynamic: M=?5 K=?77
// EXPECT: a @ x
// EXPECT: y @ a
// EXPECT: x @ x
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Mx$Kxf32>, %x: tensor<$Kxf32>, %y: tensor<$Mxf32>) -> (tensor<$Mxf32>, tensor<$Kxf32>, tensor<f32>) {
  %zero = arith.constant 0.0 : f32
  %column_empty = tensor.empty() : tensor<$Mxf32>
  %column_init = linalg.fill ins(%zero : f32) outs(%column_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %column = linalg.matvec
      ins(%a, %x : tensor<$Mx$Kxf32>, tensor<$Kxf32>)
      outs(%column_init : tensor<$Mxf32>) -> tensor<$Mxf32>
  %row_empty = tensor.empty() : tensor<$Kxf32>
  %row_init = linalg.fill ins(%zero : f32) outs(%row_empty : tensor<$Kxf32>) -> tensor<$Kxf32>
  %row = linalg.vecmat
      ins(%y, %a : tensor<$Mxf32>, tensor<$Mx$Kxf32>)
      outs(%row_init : tensor<$Kxf32>) -> tensor<$Kxf32>
  %dot_empty = tensor.empty() : tensor<f32>
  %dot_init = linalg.fill ins(%zero : f32) outs(%dot_empty : tensor<f32>) -> tensor<f32>
  %dot = linalg.dot
      ins(%x, %x : tensor<$Kxf32>, tensor<$Kxf32>)
      outs(%dot_init : tensor<f32>) -> tensor<f32>
  return %column, %row, %dot : tensor<$Mxf32>, tensor<$Kxf32>, tensor<f32>
}
