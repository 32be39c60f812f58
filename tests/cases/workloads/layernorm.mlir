// Layer normalisation over the last axis, with scale and shift.
//
// CASE full: B=8 M=512 N=768
// CASE odd: B=3 M=7 N=211
// CASE aligned: B=2 M=5
// INPUT x: normal(3)
// INPUT gamma: normal(1, 0.2)
// LET centred: x - x.mean(-1, keepdims=True)
// EXPECT: centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta
// TOLERANCE: 5e-5
// KERNELS: 1
// SCHEDULE: rows
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
func.func @main(%x: tensor<$Bx$Mx$Nxf32>, %gamma: tensor<$Nxf32>, %beta: tensor<$Nxf32>) -> tensor<$Bx$Mx$Nxf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %n = arith.constant $N.0 : f32
  %eps = arith.constant 1.000000e-05 : f32
  %e = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %init_e = tensor.empty() : tensor<$Bx$Mx1xf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<$Bx$Mx1xf32>) -> tensor<$Bx$Mx1xf32>
  %sum = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x : tensor<$Bx$Mx$Nxf32>)
      outs(%init : tensor<$Bx$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx1xf32>
  %mean = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sum : tensor<$Bx$Mx1xf32>)
      outs(%init_e : tensor<$Bx$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %n : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx1xf32>
  %centred = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %mean : tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx1xf32>)
      outs(%e : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  %squared = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%centred : tensor<$Bx$Mx$Nxf32>)
      outs(%e : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %in : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  %sum_sq = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%squared : tensor<$Bx$Mx$Nxf32>)
      outs(%init : tensor<$Bx$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx1xf32>
  %rstd = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sum_sq : tensor<$Bx$Mx1xf32>)
      outs(%init_e : tensor<$Bx$Mx1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %n : f32
    %1 = arith.addf %0, %eps : f32
    %2 = math.rsqrt %1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Bx$Mx1xf32>
  %normed = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%centred, %rstd : tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx1xf32>)
      outs(%e : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  %scaled = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%normed, %gamma : tensor<$Bx$Mx$Nxf32>, tensor<$Nxf32>)
      outs(%e : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scaled, %beta : tensor<$Bx$Mx$Nxf32>, tensor<$Nxf32>)
      outs(%e : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  return %r : tensor<$Bx$Mx$Nxf32>
}
