// Overlapping, strided and rank-raising insertions into an argument that is also read
// afterwards.
//
// CASE odd: M=19 N=37
// CASE aligned: M=16 N=64
// LET first: placed(x, np.s_[2:7, 4:12], patch)
// LET second: placed(first, np.s_[1:11:2, 3:27:3], patch)
// EXPECT: placed(second, 5, row)
// EXPECT: first - x
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxi32>, %patch: tensor<5x8xi32>, %row: tensor<$Nxi32>) -> (tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %first = tensor.insert_slice %patch into %x[2, 4] [5, 8] [1, 1] : tensor<5x8xi32> into tensor<$Mx$Nxi32>
  %second = tensor.insert_slice %patch into %first[1, 3] [5, 8] [2, 3] : tensor<5x8xi32> into tensor<$Mx$Nxi32>
  %third = tensor.insert_slice %row into %second[5, 0] [1, $N] [1, 1] : tensor<$Nxi32> into tensor<$Mx$Nxi32>
  %change_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %change = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%first, %x : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>)
      outs(%change_empty : tensor<$Mx$Nxi32>) {
  ^bb0(%in0: i32, %in1: i32, %out: i32):
    %0 = arith.subi %in0, %in1 : i32
    linalg.yield %0 : i32
  } -> tensor<$Mx$Nxi32>
  return %third, %change : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
