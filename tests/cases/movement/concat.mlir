// Concatenation along each axis, of arguments and computed values.
//
// CASE odd: M=7 A=13 B=1 C=35
// CASE aligned: M=4 A=16 B=8 C=40
// CASE empty_part: B=0
// CASE dynamic: M=?3 A=?5 C=?12
// EXPECT: np.concatenate([x, -y, z], 1)
// EXPECT: np.concatenate([x, x], 0)
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Axf32>, %y: tensor<$Mx$Bxf32>, %z: tensor<$Mx$Cxf32>) -> (tensor<$Mx${A + B + C}xf32>, tensor<${2 * M}x$Axf32>) {
  %negative_empty = tensor.empty() : tensor<$Mx$Bxf32>
  %negative = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%y : tensor<$Mx$Bxf32>)
      outs(%negative_empty : tensor<$Mx$Bxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.negf %in : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Bxf32>
  %columns = tensor.concat dim(1) %x, %negative, %z : (tensor<$Mx$Axf32>, tensor<$Mx$Bxf32>, tensor<$Mx$Cxf32>) -> tensor<$Mx${A + B + C}xf32>
  %rows = tensor.concat dim(0) %x, %x : (tensor<$Mx$Axf32>, tensor<$Mx$Axf32>) -> tensor<${2 * M}x$Axf32>
  return %columns, %rows : tensor<$Mx${A + B + C}xf32>, tensor<${2 * M}x$Axf32>
}
