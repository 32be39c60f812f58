// The updates are the destination's own elements, and the destination is read again afterwards.
//
// CASE odd: N=523
// INPUT ids: whole(0, N)
// LET y: x * x
// EXPECT: scattered(y, ids, y) - y
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Nxi32>, %ids: tensor<$Nx1xi32>) -> tensor<$Nxi32> {
  %y = arith.muli %x, %x : tensor<$Nxi32>
  %moved = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
      ins(%y, %ids : tensor<$Nxi32>, tensor<$Nx1xi32>)
      outs(%y : tensor<$Nxi32>) {
  ^bb0(%update: i32, %old: i32):
    tm_tensor.yield %update : i32
  } -> tensor<$Nxi32>
  %r = arith.subi %moved, %y : tensor<$Nxi32>
  return %r : tensor<$Nxi32>
}
