// Sums over the middle axis, the outer two, the last two, and all three.
//
// CASE odd: A=7 B=131 C=19
// CASE aligned: A=4 B=64 C=32
// CASE dynamic: A=?3 B=?17 C=?45
// INPUT x: whole(-100, 101)
// EXPECT: x.sum(1)
// EXPECT: x.sum((0, 2))
// EXPECT: x.sum((1, 2))
// EXPECT: x.sum() + 5
func.func @main(%x: tensor<$Ax$Bx$Cxf32>) -> (tensor<$Ax$Cxf32>, tensor<$Bxf32>, tensor<$Axf32>, tensor<f32>) {
  %zero = arith.constant 0.0 : f32
  %c5 = arith.constant 5.0 : f32
  %middle_empty = tensor.empty() : tensor<$Ax$Cxf32>
  %middle_init = linalg.fill ins(%zero : f32) outs(%middle_empty : tensor<$Ax$Cxf32>) -> tensor<$Ax$Cxf32>
  %middle = linalg.reduce ins(%x : tensor<$Ax$Bx$Cxf32>) outs(%middle_init : tensor<$Ax$Cxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %outer_empty = tensor.empty() : tensor<$Bxf32>
  %outer_init = linalg.fill ins(%zero : f32) outs(%outer_empty : tensor<$Bxf32>) -> tensor<$Bxf32>
  %outer = linalg.reduce ins(%x : tensor<$Ax$Bx$Cxf32>) outs(%outer_init : tensor<$Bxf32>) dimensions = [0, 2]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %inner_empty = tensor.empty() : tensor<$Axf32>
  %inner_init = linalg.fill ins(%zero : f32) outs(%inner_empty : tensor<$Axf32>) -> tensor<$Axf32>
  %inner = linalg.reduce ins(%x : tensor<$Ax$Bx$Cxf32>) outs(%inner_init : tensor<$Axf32>) dimensions = [1, 2]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %all_empty = tensor.empty() : tensor<f32>
  %all_init = linalg.fill ins(%c5 : f32) outs(%all_empty : tensor<f32>) -> tensor<f32>
  %all = linalg.reduce ins(%x : tensor<$Ax$Bx$Cxf32>) outs(%all_init : tensor<f32>) dimensions = [0, 1, 2]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %middle, %outer, %inner, %all : tensor<$Ax$Cxf32>, tensor<$Bxf32>, tensor<$Axf32>, tensor<f32>
}
