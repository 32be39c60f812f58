// Inference batch normalisation and a residual in NCHW, as torch-mlir writes them.
//
// CASE odd: B=2 C=5 H=7 W=9
// CASE aligned: C=4 H=8 W=8
// INPUT var: uniform(0.5, 2)
// LET scaled: (x.T - mean[:, None]) / np.sqrt(var[:, None] + 1e-5) * weight[:, None] + bias[:, None]
// EXPECT: scaled.T + x
// TOLERANCE: 2e-6
// KERNELS: 1
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d1)>
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>, %weight: tensor<$Cxf32>, %bias: tensor<$Cxf32>, %mean: tensor<$Cxf32>, %var: tensor<$Cxf32>) -> tensor<$Bx$Cx$Hx$Wxf32> {
  %c1_0em05 = arith.constant 1.0e-05 : f64
  %one = arith.constant 1 : i64
  %normed = linalg.generic {indexing_maps = [#map, #map1, #map1, #map1, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%x, %weight, %bias, %mean, %var : tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Cxf32>, tensor<$Cxf32>, tensor<$Cxf32>, tensor<$Cxf32>)
      outs(%x : tensor<$Bx$Cx$Hx$Wxf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %in3: f32, %in4: f32, %out: f32):
    %0 = arith.subf %in0, %in3 : f32
    %1 = arith.truncf %c1_0em05 : f64 to f32
    %2 = arith.addf %in4, %1 : f32
    %3 = math.rsqrt %2 : f32
    %4 = arith.mulf %0, %3 : f32
    %5 = arith.mulf %4, %in1 : f32
    %6 = arith.addf %5, %in2 : f32
    linalg.yield %6 : f32
  } -> tensor<$Bx$Cx$Hx$Wxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Cx$Hx$Wxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%normed, %x : tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Bx$Cx$Hx$Wxf32>)
      outs(%r_empty : tensor<$Bx$Cx$Hx$Wxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.sitofp %one : i64 to f32
    %1 = arith.mulf %in1, %0 : f32
    %2 = arith.addf %in0, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Bx$Cx$Hx$Wxf32>
  return %r : tensor<$Bx$Cx$Hx$Wxf32>
}
