// A body that reads its output operand, which is an argument that is read again afterwards.
//
// CASE odd: M=19 N=53
// EXPECT: x + y
// EXPECT: cast(x + y, "f32") - y
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %sum = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%y : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%sum, %y : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%r_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %sum, %r : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}
