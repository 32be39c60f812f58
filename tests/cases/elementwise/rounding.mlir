// Rounding to whole numbers, with halves and signed zeros among the values.
//
// CASE f32: N=521 T=f32
// CASE f16: T=f16
// CASE f64: T=f64
// INPUT x: sprinkle(whole(-40, 41) / 4, 0.1, -0.0, nan, inf, -0.25, 0.49999997, 8388609)
// EXPECT: np.floor(x)
// EXPECT: np.ceil(x)
// EXPECT: np.trunc(x)
// EXPECT: np.rint(x)
// EXPECT: np.copysign(np.floor(np.abs(x) + 0.5), x)
// EXPECT: np.copysign(x, y)
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %y: tensor<$Nx$T>) -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  %floor_empty = tensor.empty() : tensor<$Nx$T>
  %floor, %ceil, %trunc, %even, %away, %signed = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%floor_empty, %floor_empty, %floor_empty, %floor_empty, %floor_empty, %floor_empty : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  ^bb0(%in0: $T, %in1: $T, %out0: $T, %out1: $T, %out2: $T, %out3: $T, %out4: $T, %out5: $T):
    %0 = math.floor %in0 : $T
    %1 = math.ceil %in0 : $T
    %2 = math.trunc %in0 : $T
    %3 = math.roundeven %in0 : $T
    %4 = math.round %in0 : $T
    %5 = math.copysign %in0, %in1 : $T
    linalg.yield %0, %1, %2, %3, %4, %5 : $T, $T, $T, $T, $T, $T
  } -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>)
  return %floor, %ceil, %trunc, %even, %away, %signed : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>
}
