// Bodies that keep the old element, or choose by a comparison, with NaN and both zeros. A sum leaves
// a negative zero where it adds only those, or nothing.
//
// CASE odd: N=67 U=211
// INPUT x: among(0.0, -0.0, -1, nan)
// INPUT values: among(0.0, -0.0, -0.0, -1, nan)
// INPUT ids: whole(0, N)
// EXPECT: scattered(x, ids, values, lambda old, new: np.where(new >= old, new, old))
// EXPECT: scattered(x, ids, values, np.add)
// EXPECT: x
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Nxf32>, %ids: tensor<$Ux1xi32>, %values: tensor<$Uxf32>) -> (tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>) {
  %peaks = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%values, %ids : tensor<$Uxf32>, tensor<$Ux1xi32>)
      outs(%x : tensor<$Nxf32>) {
  ^bb0(%update: f32, %old: f32):
    %0 = arith.cmpf oge, %update, %old : f32
    %1 = arith.select %0, %update, %old : f32
    tm_tensor.yield %1 : f32
  } -> tensor<$Nxf32>
  %sums = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%values, %ids : tensor<$Uxf32>, tensor<$Ux1xi32>)
      outs(%x : tensor<$Nxf32>) {
  ^bb0(%update: f32, %old: f32):
    %0 = arith.addf %update, %old : f32
    tm_tensor.yield %0 : f32
  } -> tensor<$Nxf32>
  %same = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%values, %ids : tensor<$Uxf32>, tensor<$Ux1xi32>)
      outs(%x : tensor<$Nxf32>) {
  ^bb0(%update: f32, %old: f32):
    tm_tensor.yield %old : f32
  } -> tensor<$Nxf32>
  return %peaks, %sums, %same : tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>
}
