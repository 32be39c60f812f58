// torch.argmin of integers down the columns, with only the index returned.
//
// CASE odd: M=523 N=37
// INPUT x: whole(5, 40)
// EXPECT: x.argmin(0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Nxi32>) -> tensor<$Nxi64> {
  %cst = arith.constant 2147483647 : i32
  %zero = arith.constant 0 : i64
  %value_empty = tensor.empty() : tensor<$Nxi32>
  %value_init = linalg.fill ins(%cst : i32) outs(%value_empty : tensor<$Nxi32>) -> tensor<$Nxi32>
  %index_empty = tensor.empty() : tensor<$Nxi64>
  %index_init = linalg.fill ins(%zero : i64) outs(%index_empty : tensor<$Nxi64>) -> tensor<$Nxi64>
  %value, %index = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%value_init, %index_init : tensor<$Nxi32>, tensor<$Nxi64>) {
  ^bb0(%in: i32, %out0: i32, %out1: i64):
    %0 = linalg.index 0 : index
    %1 = arith.index_cast %0 : index to i64
    %2 = arith.minsi %in, %out0 : i32
    %3 = arith.cmpi slt, %in, %out0 : i32
    %4 = arith.select %3, %1, %out1 : i64
    linalg.yield %2, %4 : i32, i64
  } -> (tensor<$Nxi32>, tensor<$Nxi64>)
  return %index : tensor<$Nxi64>
}
