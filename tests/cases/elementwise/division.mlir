// Division, square root and fused multiply-add, which need no math library.
//
// CASE f32: N=1021 T=f32
// CASE f16: T=f16
// CASE f64: T=f64
// INPUT y: uniform(0.5, 100)
// EXPECT: x / y
// EXPECT: np.sqrt(y)
// EXPECT: x * y + x
// TOLERANCE: 3 * epsilon(T)
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %y: tensor<$Nx$T>) -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  %quotient_empty = tensor.empty() : tensor<$Nx$T>
  %quotient, %root, %fused = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%quotient_empty, %quotient_empty, %quotient_empty : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  ^bb0(%in0: $T, %in1: $T, %out0: $T, %out1: $T, %out2: $T):
    %0 = arith.divf %in0, %in1 : $T
    %1 = math.sqrt %in1 : $T
    %2 = math.fma %in0, %in1, %in0 : $T
    linalg.yield %0, %1, %2 : $T, $T, $T
  } -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>)
  return %quotient, %root, %fused : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>
}
