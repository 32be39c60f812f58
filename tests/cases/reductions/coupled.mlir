// One accumulator feeds another, over two axes in order; and an accumulator is used twice.
//
// CASE odd: M=5 H=7 W=41
// INPUT x: whole(-60, 61)
// LET flat: x.reshape(M, -1)
// EXPECT: flat.sum(1)
// EXPECT: flat.cumsum(1).sum(1)
// EXPECT: fold(lambda s, v: s + (s ^ v), flat.T, 1)
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0)>
func.func @main(%x: tensor<$Mx$Hx$Wxi32>) -> (tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum_empty = tensor.empty() : tensor<$Mxi32>
  %sum_init = linalg.fill ins(%zero : i32) outs(%sum_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %sum, %sum_of_sums = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction", "reduction"]}
      ins(%x : tensor<$Mx$Hx$Wxi32>)
      outs(%sum_init, %sum_init : tensor<$Mxi32>, tensor<$Mxi32>) {
  ^bb0(%in: i32, %out0: i32, %out1: i32):
    %0 = arith.addi %out0, %in : i32
    %1 = arith.addi %out1, %0 : i32
    linalg.yield %0, %1 : i32, i32
  } -> (tensor<$Mxi32>, tensor<$Mxi32>)
  %mixed_init = linalg.fill ins(%one : i32) outs(%sum_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %mixed = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction", "reduction"]}
      ins(%x : tensor<$Mx$Hx$Wxi32>)
      outs(%mixed_init : tensor<$Mxi32>) {
  ^bb0(%in: i32, %out: i32):
    %0 = arith.xori %out, %in : i32
    %1 = arith.addi %out, %0 : i32
    linalg.yield %1 : i32
  } -> tensor<$Mxi32>
  return %sum, %sum_of_sums, %mixed : tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>
}
