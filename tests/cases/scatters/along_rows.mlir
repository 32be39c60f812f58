// `scatter_add` along the rows of a matrix, as torch-mlir spells it. Only writes to one row can collide.
//
// CASE odd: M=7 N=13 U=67
// INPUT columns: whole(0, N)
// EXPECT: scattered(x, np.stack([np.arange(M).repeat(U), columns.ravel()], 1), values.ravel(), np.add)
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Mx$Nxi32>, %columns: tensor<$Mx$Uxi32>, %values: tensor<$Mx$Uxi32>) -> tensor<$Mx$Nxi32> {
  %c0 = arith.constant 0 : index
  %updates = tensor.collapse_shape %values [[0, 1]] : tensor<$Mx$Uxi32> into tensor<${M * U}xi32>
  %pairs_empty = tensor.empty() : tensor<$Mx$Ux2xi32>
  %pairs = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%columns : tensor<$Mx$Uxi32>)
      outs(%pairs_empty : tensor<$Mx$Ux2xi32>) {
  ^bb0(%column: i32, %out: i32):
    %k = linalg.index 2 : index
    %i = linalg.index 0 : index
    %row = arith.index_cast %i : index to i32
    %0 = arith.cmpi eq, %k, %c0 : index
    %1 = arith.select %0, %row, %column : i32
    linalg.yield %1 : i32
  } -> tensor<$Mx$Ux2xi32>
  %ids = tensor.collapse_shape %pairs [[0, 1], [2]] : tensor<$Mx$Ux2xi32> into tensor<${M * U}x2xi32>
  %r = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false)
      ins(%updates, %ids : tensor<${M * U}xi32>, tensor<${M * U}x2xi32>)
      outs(%x : tensor<$Mx$Nxi32>) {
  ^bb0(%update: i32, %old: i32):
    %0 = arith.addi %update, %old : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>
  return %r : tensor<$Mx$Nxi32>
}
