// RMS normalisation of a dynamic number of rows, with a weight.
//
// CASE full: M=?1023 N=4096
// CASE odd: M=?13 N=521
// CASE aligned: M=?3
// INPUT weight: normal(1, 0.2)
// EXPECT: weight * x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
// TOLERANCE: 2e-5
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
#map2 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %weight: tensor<$Nxf32>) -> tensor<$Mx$Nxf32> {
  %two = arith.constant 2 : i32
  %zero = arith.constant 0.000000e+00 : f32
  %n = arith.constant $N.0 : f32
  %eps = arith.constant 1.000000e-06 : f32
  %e = tensor.empty() : tensor<$Mx$Nxf32>
  %squared = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%e : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = math.fpowi %in, %two : f32, i32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %init_e = tensor.empty() : tensor<$Mx1xf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<$Mx1xf32>) -> tensor<$Mx1xf32>
  %sum_sq = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%squared : tensor<$Mx$Nxf32>)
      outs(%init : tensor<$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx1xf32>
  %rrms = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%sum_sq : tensor<$Mx1xf32>)
      outs(%init_e : tensor<$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %n : f32
    %1 = arith.addf %0, %eps : f32
    %2 = math.rsqrt %1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Mx1xf32>
  %normed = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %rrms : tensor<$Mx$Nxf32>, tensor<$Mx1xf32>)
      outs(%e : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%weight, %normed : tensor<$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%e : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
