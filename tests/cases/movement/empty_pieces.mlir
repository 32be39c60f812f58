// Pieces with no elements, at either end of an axis and in a result that has none.
//
// CASE static: M=5
// CASE dynamic: M=?5
// EXPECT: np.concatenate([none, x, none], 1)
// EXPECT: np.concatenate([none, none], 0)
// EXPECT: np.pad(none, [(0, 0), (3, 0)], constant_values=7)
// EXPECT: np.pad(none, [(1, 1), (0, 0)])
// EXPECT: none.reshape(0)
func.func @main(%x: tensor<$Mx3xi32>, %none: tensor<$Mx0xi32>) -> (tensor<$Mx3xi32>, tensor<${2 * M}x0xi32>, tensor<$Mx3xi32>, tensor<${M + 2}x0xi32>, tensor<${0 * M}xi32>) {
  %seven = arith.constant 7 : i32
  %around = tensor.concat dim(1) %none, %x, %none
      : (tensor<$Mx0xi32>, tensor<$Mx3xi32>, tensor<$Mx0xi32>) -> tensor<$Mx3xi32>
  %both = tensor.concat dim(0) %none, %none
      : (tensor<$Mx0xi32>, tensor<$Mx0xi32>) -> tensor<${2 * M}x0xi32>
  %wide = tensor.pad %none low[0, 3] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : i32
  } : tensor<$Mx0xi32> to tensor<$Mx3xi32>
  %tall = tensor.pad %none low[1, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : i32
  } : tensor<$Mx0xi32> to tensor<${M + 2}x0xi32>
  %flat = tensor.collapse_shape %none [[0, 1]] : tensor<$Mx0xi32> into tensor<${0 * M}xi32>
  return %around, %both, %wide, %tall, %flat
      : tensor<$Mx3xi32>, tensor<${2 * M}x0xi32>, tensor<$Mx3xi32>, tensor<${M + 2}x0xi32>, tensor<${0 * M}xi32>
}
