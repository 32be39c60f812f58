// Reshapes that regroup axes between broadcasts and a transpose, and one that is a result
// alone.
//
// CASE odd: A=6 B=35
// CASE aligned: A=8 B=64
// EXPECT: ((x + row).reshape(B, A) + column).T.ravel()
// EXPECT: x.reshape(1, A * B, 1)
// INPUT x: whole(-100, 101)
// INPUT row: whole(-100, 101)
// INPUT column: whole(1, 101)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d1, d0)>
#map3 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Ax$Bxf32>, %row: tensor<$Bxf32>, %column: tensor<$Axf32>) -> (tensor<${A * B}xf32>, tensor<1x${A * B}x1xf32>) {
  %biased_empty = tensor.empty() : tensor<$Ax$Bxf32>
  %biased = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %row : tensor<$Ax$Bxf32>, tensor<$Bxf32>)
      outs(%biased_empty : tensor<$Ax$Bxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Ax$Bxf32>
  %flat = tensor.collapse_shape %biased [[0, 1]] : tensor<$Ax$Bxf32> into tensor<${A * B}xf32>
  %regrouped = tensor.expand_shape %flat [[0, 1]] output_shape [$B, $A] : tensor<${A * B}xf32> into tensor<$Bx$Axf32>
  %turned = linalg.generic {indexing_maps = [#map2, #map3, #map], iterator_types = ["parallel", "parallel"]}
      ins(%regrouped, %column : tensor<$Bx$Axf32>, tensor<$Axf32>)
      outs(%biased_empty : tensor<$Ax$Bxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Ax$Bxf32>
  %r = tensor.collapse_shape %turned [[0, 1]] : tensor<$Ax$Bxf32> into tensor<${A * B}xf32>
  %line = tensor.collapse_shape %x [[0, 1]] : tensor<$Ax$Bxf32> into tensor<${A * B}xf32>
  %view = tensor.expand_shape %line [[0, 1, 2]] output_shape [1, ${A * B}, 1] : tensor<${A * B}xf32> into tensor<1x${A * B}x1xf32>
  return %r, %view : tensor<${A * B}xf32>, tensor<1x${A * B}x1xf32>
}
