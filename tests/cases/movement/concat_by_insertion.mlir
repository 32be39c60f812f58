// Concatenation as older lowerings write it: insertions that cover an empty tensor.
//
// CASE odd: M=7 A=13 B=22
// EXPECT: np.concatenate([x, y], 1) * 2
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Axf32>, %y: tensor<$Mx$Bxf32>) -> tensor<$Mx${A + B}xf32> {
  %c2 = arith.constant 2.0 : f32
  %empty = tensor.empty() : tensor<$Mx${A + B}xf32>
  %left = tensor.insert_slice %x into %empty[0, 0] [$M, $A] [1, 1] : tensor<$Mx$Axf32> into tensor<$Mx${A + B}xf32>
  %both = tensor.insert_slice %y into %left[0, $A] [$M, $B] [1, 1] : tensor<$Mx$Bxf32> into tensor<$Mx${A + B}xf32>
  %r_empty = tensor.empty() : tensor<$Mx${A + B}xf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%both : tensor<$Mx${A + B}xf32>)
      outs(%r_empty : tensor<$Mx${A + B}xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %c2 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx${A + B}xf32>
  return %r : tensor<$Mx${A + B}xf32>
}
