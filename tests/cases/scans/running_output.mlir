// One output of a linalg.generic reads another's running result, before and after the step.
//
// CASE odd: M=7 N=211
// CASE pieces: M=1 N=17011
// CASE dynamic_no_steps: M=?3 N=?0
// LET sums: start[:, None] + x.cumsum(1)
// EXPECT: start + x.sum(1)
// EXPECT: sums
// EXPECT: (sums - x) * x
func.func @main(%x: tensor<$Mx$Nxi32>, %start: tensor<$Mxi32>) -> (tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %empty = tensor.empty() : tensor<$Mx$Nxi32>
  %totals, %after, %before = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%start, %empty, %empty : tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  ^bb0(%in: i32, %sum: i32, %out0: i32, %out1: i32):
    %0 = arith.addi %sum, %in : i32
    %1 = arith.muli %sum, %in : i32
    linalg.yield %0, %0, %1 : i32, i32, i32
  } -> (tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>)
  return %totals, %after, %before : tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
