// Private functions, as JAX leaves them: one on tensors called twice, and one on scalars
// called from a body.
//
// CASE odd: N=301
// EXPECT: np.maximum(np.maximum(x, 0) ** 2 - 1, 0)
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0) -> (d0)>
func.func private @square_less_one(%x: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  %square = arith.mulf %x, %x : f32
  %r = arith.subf %square, %one : f32
  return %r : f32
}
func.func private @relu(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %zero = arith.constant dense<0.0> : tensor<$Nxf32>
  %r = arith.maximumf %x, %zero : tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}
func.func @main(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %first = call @relu(%x) : (tensor<$Nxf32>) -> tensor<$Nxf32>
  %middle_empty = tensor.empty() : tensor<$Nxf32>
  %middle = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%first : tensor<$Nxf32>)
      outs(%middle_empty : tensor<$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = func.call @square_less_one(%in) : (f32) -> f32
    linalg.yield %0 : f32
  } -> tensor<$Nxf32>
  %r = call @relu(%middle) : (tensor<$Nxf32>) -> tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}
