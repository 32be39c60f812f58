// The mean and variance of each channel in training batch normalisation, applied to the input.
//
// CASE odd: B=3 C=5 H=9 W=11
// INPUT x: normal(2)
// LET mean: x.mean((0, 2, 3), keepdims=True)
// EXPECT: (x - mean) / np.sqrt(x.var((0, 2, 3), keepdims=True))
// EXPECT: mean.ravel()
// TOLERANCE: 2e-5
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d1)>
#map2 = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>) -> (tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Cxf32>) {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant ${B * H * W}.0 : f32
  %sum_empty = tensor.empty() : tensor<$Cxf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<$Cxf32>) -> tensor<$Cxf32>
  %sum, %squares = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["reduction", "parallel", "reduction", "reduction"]}
      ins(%x : tensor<$Bx$Cx$Hx$Wxf32>)
      outs(%sum_init, %sum_init : tensor<$Cxf32>, tensor<$Cxf32>) {
  ^bb0(%in: f32, %out0: f32, %out1: f32):
    %0 = arith.addf %in, %out0 : f32
    %1 = arith.mulf %in, %in : f32
    %2 = arith.addf %1, %out1 : f32
    linalg.yield %0, %2 : f32, f32
  } -> (tensor<$Cxf32>, tensor<$Cxf32>)
  %mean = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]}
      ins(%sum : tensor<$Cxf32>)
      outs(%sum_empty : tensor<$Cxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %count : f32
    linalg.yield %0 : f32
  } -> tensor<$Cxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Cx$Hx$Wxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%x, %mean, %squares : tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Cxf32>, tensor<$Cxf32>)
      outs(%r_empty : tensor<$Bx$Cx$Hx$Wxf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    %1 = arith.divf %in2, %count : f32
    %2 = arith.mulf %in1, %in1 : f32
    %3 = arith.subf %1, %2 : f32
    %4 = math.sqrt %3 : f32
    %5 = arith.divf %0, %4 : f32
    linalg.yield %5 : f32
  } -> tensor<$Bx$Cx$Hx$Wxf32>
  return %r, %mean : tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Cxf32>
}
