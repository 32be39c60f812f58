// NaN, infinity and signed zero through arithmetic, extremes and selects.
//
// CASE f32: N=1021 T=f32
// CASE f16: T=f16
// CASE bf16: T=bf16
// CASE f64: T=f64
// INPUT x: among(nan, inf, -inf, 0.0, -0.0, 1, -2)
// INPUT y: among(nan, inf, -inf, 0.0, -0.0, 1, -4)
// EXPECT: x + 0.0
// EXPECT: x * 0.0
// EXPECT: x - x
// EXPECT: x / y
// EXPECT: maximum(x, y)
// EXPECT: minimum(x, y)
// EXPECT: np.fmax(x, 0.5)
// EXPECT: np.where(x <= 0, 0, x)
// EXPECT: np.where(x > y, x, y)
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %y: tensor<$Nx$T>) -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  %zero = arith.constant 0.0 : $T
  %c0_5 = arith.constant 0.5 : $T
  %plus_zero_empty = tensor.empty() : tensor<$Nx$T>
  %plus_zero, %times_zero, %minus_self, %quotient, %larger, %smaller, %number, %relu, %chosen = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty, %plus_zero_empty : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  ^bb0(%in0: $T, %in1: $T, %out0: $T, %out1: $T, %out2: $T, %out3: $T, %out4: $T, %out5: $T, %out6: $T, %out7: $T, %out8: $T):
    %0 = arith.addf %in0, %zero : $T
    %1 = arith.mulf %in0, %zero : $T
    %2 = arith.subf %in0, %in0 : $T
    %3 = arith.divf %in0, %in1 : $T
    %4 = arith.maximumf %in0, %in1 : $T
    %5 = arith.minimumf %in0, %in1 : $T
    %6 = arith.maxnumf %in0, %c0_5 : $T
    %7 = arith.cmpf ugt, %in0, %zero : $T
    %8 = arith.select %7, %in0, %zero : $T
    %9 = arith.cmpf ogt, %in0, %in1 : $T
    %10 = arith.select %9, %in0, %in1 : $T
    linalg.yield %0, %1, %2, %3, %4, %5, %6, %8, %10 : $T, $T, $T, $T, $T, $T, $T, $T, $T
  } -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>)
  return %plus_zero, %times_zero, %minus_self, %quotient, %larger, %smaller, %number, %relu, %chosen : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>
}
