// Two linear layers with a ReLU between; weights are [out, in].
//
// CASE full: M=197 D=768 H=3072
// CASE odd: M=23 D=67 H=139
// CASE aligned: M=37 D=64 H=256
// INPUT w1: normal(0, 0.04)
// INPUT w2: normal(0, 0.02)
// EXPECT: np.maximum(x @ w1.T + b1, 0) @ w2.T + b2
// TOLERANCE: 1e-4
// KERNELS: 3
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Dxf32>, %w1: tensor<$Hx$Dxf32>, %b1: tensor<$Hxf32>, %w2: tensor<$Dx$Hxf32>, %b2: tensor<$Dxf32>) -> tensor<$Mx$Dxf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %w1_t_e = tensor.empty() : tensor<$Dx$Hxf32>
  %w1_t = linalg.transpose ins(%w1 : tensor<$Hx$Dxf32>)
      outs(%w1_t_e : tensor<$Dx$Hxf32>) permutation = [1, 0]
  %init1_e = tensor.empty() : tensor<$Mx$Hxf32>
  %init1 = linalg.fill ins(%zero : f32) outs(%init1_e : tensor<$Mx$Hxf32>) -> tensor<$Mx$Hxf32>
  %mm1 = linalg.matmul
      ins(%x, %w1_t : tensor<$Mx$Dxf32>, tensor<$Dx$Hxf32>)
      outs(%init1 : tensor<$Mx$Hxf32>) -> tensor<$Mx$Hxf32>
  %biased = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%mm1, %b1 : tensor<$Mx$Hxf32>, tensor<$Hxf32>)
      outs(%init1_e : tensor<$Mx$Hxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Hxf32>
  %hidden = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%biased : tensor<$Mx$Hxf32>)
      outs(%init1_e : tensor<$Mx$Hxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.cmpf ugt, %in, %zero : f32
    %1 = arith.select %0, %in, %zero : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Hxf32>
  %w2_t_e = tensor.empty() : tensor<$Hx$Dxf32>
  %w2_t = linalg.transpose ins(%w2 : tensor<$Dx$Hxf32>)
      outs(%w2_t_e : tensor<$Hx$Dxf32>) permutation = [1, 0]
  %init2_e = tensor.empty() : tensor<$Mx$Dxf32>
  %init2 = linalg.fill ins(%zero : f32) outs(%init2_e : tensor<$Mx$Dxf32>) -> tensor<$Mx$Dxf32>
  %mm2 = linalg.matmul
      ins(%hidden, %w2_t : tensor<$Mx$Hxf32>, tensor<$Hx$Dxf32>)
      outs(%init2 : tensor<$Mx$Dxf32>) -> tensor<$Mx$Dxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%mm2, %b2 : tensor<$Mx$Dxf32>, tensor<$Dxf32>)
      outs(%init2_e : tensor<$Mx$Dxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Dxf32>
  return %r : tensor<$Mx$Dxf32>
}
