// A causal mask and a position count made from linalg.index, with no tensor input.
//
// CASE odd: M=37 N=41
// CASE aligned: M=16 N=64
// CASE dynamic: M=?9 N=?12
// LET ij: np.indices((M, N))
// EXPECT: np.where(ij[1] <= ij[0], x, -inf)
// EXPECT: ij[0] * 1000 + ij[1]
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxi64>) {
  %c1000 = arith.constant 1000 : index
  %neg_inf = arith.constant 0xFF800000 : f32
  %mask_empty = tensor.empty() : tensor<$Mx$Nxi1>
  %position_empty = tensor.empty() : tensor<$Mx$Nxi64>
  %mask, %position = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      outs(%mask_empty, %position_empty : tensor<$Mx$Nxi1>, tensor<$Mx$Nxi64>) {
  ^bb0(%out0: i1, %out1: i64):
    %0 = linalg.index 1 : index
    %1 = linalg.index 0 : index
    %2 = arith.cmpi sle, %0, %1 : index
    %3 = arith.muli %1, %c1000 : index
    %4 = arith.addi %3, %0 : index
    %5 = arith.index_cast %4 : index to i64
    linalg.yield %2, %5 : i1, i64
  } -> (tensor<$Mx$Nxi1>, tensor<$Mx$Nxi64>)
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %mask : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi1>)
      outs(%r_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: i1, %out: f32):
    %0 = arith.select %in1, %in0, %neg_inf : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %r, %position : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi64>
}
