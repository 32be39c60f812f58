// Conversions between float types round to nearest even and overflow to infinity.
//
// CASE odd: N=1021
// CASE aligned: N=1024
// INPUT x: sprinkle(normal(0, 100), 0.2, nan, inf, -inf, 0.0, -0.0, 65519, 65520, 2049, 2051, 257, 259, 3.4e38)
// INPUT d: sprinkle(normal(), 0.1, 1e300, -1e300, nan)
// EXPECT: x
// EXPECT: x
// EXPECT: x
// EXPECT: cast(x, "f16")
// EXPECT: cast(x, "bf16")
// EXPECT: d
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxf32>, %d: tensor<$Nxf64>) -> (tensor<$Nxf16>, tensor<$Nxbf16>, tensor<$Nxf64>, tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>) {
  %half_empty = tensor.empty() : tensor<$Nxf16>
  %brain_empty = tensor.empty() : tensor<$Nxbf16>
  %wide_empty = tensor.empty() : tensor<$Nxf64>
  %via_half_empty = tensor.empty() : tensor<$Nxf32>
  %half, %brain, %wide, %via_half, %via_brain, %narrow = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %d : tensor<$Nxf32>, tensor<$Nxf64>)
      outs(%half_empty, %brain_empty, %wide_empty, %via_half_empty, %via_half_empty, %via_half_empty : tensor<$Nxf16>, tensor<$Nxbf16>, tensor<$Nxf64>, tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>) {
  ^bb0(%in0: f32, %in1: f64, %out0: f16, %out1: bf16, %out2: f64, %out3: f32, %out4: f32, %out5: f32):
    %0 = arith.truncf %in0 : f32 to f16
    %1 = arith.truncf %in0 : f32 to bf16
    %2 = arith.extf %in0 : f32 to f64
    %3 = arith.extf %0 : f16 to f32
    %4 = arith.extf %1 : bf16 to f32
    %5 = arith.truncf %in1 : f64 to f32
    linalg.yield %0, %1, %2, %3, %4, %5 : f16, bf16, f64, f32, f32, f32
  } -> (tensor<$Nxf16>, tensor<$Nxbf16>, tensor<$Nxf64>, tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>)
  return %half, %brain, %wide, %via_half, %via_brain, %narrow : tensor<$Nxf16>, tensor<$Nxbf16>, tensor<$Nxf64>, tensor<$Nxf32>, tensor<$Nxf32>, tensor<$Nxf32>
}
