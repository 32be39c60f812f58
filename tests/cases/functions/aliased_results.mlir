// An argument as a result, a value returned twice and also reshaped, and an argument that
// nothing reads.
//
// CASE odd: M=7 N=33
// CASE dynamic: M=?4 N=?8
// EXPECT: x
// EXPECT: -x
// EXPECT: -x
// EXPECT: -x.ravel()
// EXPECT: x
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %unused: tensor<3xi32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<${M * N}xf32>, tensor<$Mx$Nxf32>) {
  %negative_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %negative = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%negative_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.negf %in : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %flat = tensor.collapse_shape %negative [[0, 1]] : tensor<$Mx$Nxf32> into tensor<${M * N}xf32>
  return %x, %negative, %negative, %flat, %x : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<${M * N}xf32>, tensor<$Mx$Nxf32>
}
