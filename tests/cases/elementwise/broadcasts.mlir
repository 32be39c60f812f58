// Operands broadcast along each axis, by a missing dimension or by one of size 1.
//
// CASE odd: B=3 M=17 N=29
// CASE aligned: B=2 M=8 N=64
// CASE dynamic: B=?3 M=?5 N=?36
// EXPECT: (x + row) * column[:, None] + plane * s
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2)>
#map2 = affine_map<(d0, d1, d2) -> (d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, 0, d2)>
#map4 = affine_map<(d0, d1, d2) -> ()>
func.func @main(%x: tensor<$Bx$Mx$Nxf32>, %row: tensor<$Nxf32>, %column: tensor<$Mxf32>, %plane: tensor<$Bx1x$Nxf32>, %s: tensor<f32>) -> tensor<$Bx$Mx$Nxf32> {
  %r_empty = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map2, #map3, #map4, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %row, %column, %plane, %s : tensor<$Bx$Mx$Nxf32>, tensor<$Nxf32>, tensor<$Mxf32>, tensor<$Bx1x$Nxf32>, tensor<f32>)
      outs(%r_empty : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %in3: f32, %in4: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    %1 = arith.mulf %0, %in2 : f32
    %2 = arith.mulf %in3, %in4 : f32
    %3 = arith.addf %1, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  return %r : tensor<$Bx$Mx$Nxf32>
}
