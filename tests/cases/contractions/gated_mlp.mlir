// Two products of one input meet in an elementwise op, and a third accumulates onto the input.
//
// CASE odd: M=19 D=37 H=67
// EXPECT: x + (np.maximum(x @ gate, 0) * (x @ up)) @ down
// TOLERANCE: 2e-5
// KERNELS: 3
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Dxf32>, %gate: tensor<$Dx$Hxf32>, %up: tensor<$Dx$Hxf32>, %down: tensor<$Hx$Dxf32>) -> tensor<$Mx$Dxf32> {
  %zero = arith.constant 0.0 : f32
  %g_empty = tensor.empty() : tensor<$Mx$Hxf32>
  %g_init = linalg.fill ins(%zero : f32) outs(%g_empty : tensor<$Mx$Hxf32>) -> tensor<$Mx$Hxf32>
  %g = linalg.matmul
      ins(%x, %gate : tensor<$Mx$Dxf32>, tensor<$Dx$Hxf32>)
      outs(%g_init : tensor<$Mx$Hxf32>) -> tensor<$Mx$Hxf32>
  %u = linalg.matmul
      ins(%x, %up : tensor<$Mx$Dxf32>, tensor<$Dx$Hxf32>)
      outs(%g_init : tensor<$Mx$Hxf32>) -> tensor<$Mx$Hxf32>
  %hidden = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%g, %u : tensor<$Mx$Hxf32>, tensor<$Mx$Hxf32>)
      outs(%g_empty : tensor<$Mx$Hxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.maximumf %in0, %zero : f32
    %1 = arith.mulf %0, %in1 : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Hxf32>
  %r = linalg.matmul
      ins(%hidden, %down : tensor<$Mx$Hxf32>, tensor<$Hx$Dxf32>)
      outs(%x : tensor<$Mx$Dxf32>) -> tensor<$Mx$Dxf32>
  return %r : tensor<$Mx$Dxf32>
}
