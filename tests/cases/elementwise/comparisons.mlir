// Ordered and unordered comparisons, and the classes of a float.
//
// CASE f32: N=509 T=f32
// CASE f16: T=f16
// INPUT x: among(nan, inf, -inf, 0.0, -0.0, 1, -2)
// INPUT y: among(nan, inf, -inf, 0.0, -0.0, 1, -4)
// EXPECT: x == y
// EXPECT: x != y
// EXPECT: (x < y) | (x > y)
// EXPECT: ~(x >= y)
// EXPECT: x <= y
// EXPECT: np.isnan(x) | np.isnan(y)
// EXPECT: np.isnan(x)
// EXPECT: np.isinf(x)
// EXPECT: np.isfinite(x)
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %y: tensor<$Nx$T>) -> (tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>) {
  %oeq_empty = tensor.empty() : tensor<$Nxi1>
  %oeq, %une, %one, %ult, %ole, %uno, %nan, %infinite, %finite = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty, %oeq_empty : tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>) {
  ^bb0(%in0: $T, %in1: $T, %out0: i1, %out1: i1, %out2: i1, %out3: i1, %out4: i1, %out5: i1, %out6: i1, %out7: i1, %out8: i1):
    %0 = arith.cmpf oeq, %in0, %in1 : $T
    %1 = arith.cmpf une, %in0, %in1 : $T
    %2 = arith.cmpf one, %in0, %in1 : $T
    %3 = arith.cmpf ult, %in0, %in1 : $T
    %4 = arith.cmpf ole, %in0, %in1 : $T
    %5 = arith.cmpf uno, %in0, %in1 : $T
    %6 = math.isnan %in0 : $T
    %7 = math.isinf %in0 : $T
    %8 = math.isfinite %in0 : $T
    linalg.yield %0, %1, %2, %3, %4, %5, %6, %7, %8 : i1, i1, i1, i1, i1, i1, i1, i1, i1
  } -> (tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>)
  return %oeq, %une, %one, %ult, %ole, %uno, %nan, %infinite, %finite : tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>, tensor<$Nxi1>
}
