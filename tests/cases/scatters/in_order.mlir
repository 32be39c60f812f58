// A body whose result depends on the order of the updates, then a count that ignores their values.
//
// CASE odd: N=37 U=211
// CASE dynamic_merged: N=?5 U=?2053
// INPUT ids: whole(0, N)
// LET hashed: scattered(x, ids, values, lambda old, new: old * 31 - new)
// EXPECT: scattered(hashed, ids, values, lambda old, new: old + 1)
// ONLY dynamic_merged: (?!vulkan)
func.func @main(%x: tensor<$Nxi32>, %ids: tensor<$Ux1xi32>, %values: tensor<$Uxi32>) -> tensor<$Nxi32> {
  %one = arith.constant 1 : i32
  %base = arith.constant 31 : i32
  %hashed = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%values, %ids : tensor<$Uxi32>, tensor<$Ux1xi32>)
      outs(%x : tensor<$Nxi32>) {
  ^bb0(%update: i32, %old: i32):
    %0 = arith.muli %old, %base : i32
    %1 = arith.subi %0, %update : i32
    tm_tensor.yield %1 : i32
  } -> tensor<$Nxi32>
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%values, %ids : tensor<$Uxi32>, tensor<$Ux1xi32>)
      outs(%hashed : tensor<$Nxi32>) {
  ^bb0(%update: i32, %old: i32):
    %0 = arith.addi %old, %one : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Nxi32>
  return %r : tensor<$Nxi32>
}
