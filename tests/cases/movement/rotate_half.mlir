// A rotary embedding: two slices swapped by a concatenation that feeds an elementwise op.
//
// CASE odd: H=3 S=11 D=7
// CASE aligned: S=8 D=16
// EXPECT: x * cos + np.concatenate([-x[..., D:], x[..., :D]], 2) * sin
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
func.func @main(%x: tensor<$Hx$Sx${2 * D}xf32>, %cos: tensor<$Sx${2 * D}xf32>, %sin: tensor<$Sx${2 * D}xf32>) -> tensor<$Hx$Sx${2 * D}xf32> {
  %front = tensor.extract_slice %x[0, 0, 0] [$H, $S, $D] [1, 1, 1] : tensor<$Hx$Sx${2 * D}xf32> to tensor<$Hx$Sx$Dxf32>
  %back = tensor.extract_slice %x[0, 0, $D] [$H, $S, $D] [1, 1, 1] : tensor<$Hx$Sx${2 * D}xf32> to tensor<$Hx$Sx$Dxf32>
  %negative_empty = tensor.empty() : tensor<$Hx$Sx$Dxf32>
  %negative = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%back : tensor<$Hx$Sx$Dxf32>)
      outs(%negative_empty : tensor<$Hx$Sx$Dxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.negf %in : f32
    linalg.yield %0 : f32
  } -> tensor<$Hx$Sx$Dxf32>
  %rotated = tensor.concat dim(2) %negative, %front : (tensor<$Hx$Sx$Dxf32>, tensor<$Hx$Sx$Dxf32>) -> tensor<$Hx$Sx${2 * D}xf32>
  %r_empty = tensor.empty() : tensor<$Hx$Sx${2 * D}xf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %cos, %rotated, %sin : tensor<$Hx$Sx${2 * D}xf32>, tensor<$Sx${2 * D}xf32>, tensor<$Hx$Sx${2 * D}xf32>, tensor<$Sx${2 * D}xf32>)
      outs(%r_empty : tensor<$Hx$Sx${2 * D}xf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %in3: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    %1 = arith.mulf %in2, %in3 : f32
    %2 = arith.addf %0, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Hx$Sx${2 * D}xf32>
  return %r : tensor<$Hx$Sx${2 * D}xf32>
}
