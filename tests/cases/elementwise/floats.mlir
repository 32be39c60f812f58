// Arithmetic in every float type. Each result is one correctly rounded operation.
//
// CASE f32: M=13 N=79 T=f32
// CASE f16: T=f16
// CASE bf16: T=bf16
// CASE f64: T=f64
// CASE f16_aligned: M=16 N=128 T=f16
// CASE bf16_aligned: M=16 N=128 T=bf16
// CASE f64_aligned: M=16 N=128 T=f64
// EXPECT: x + y
// EXPECT: x - y
// EXPECT: x * y
// EXPECT: -np.abs(x)
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nx$T>, %y: tensor<$Mx$Nx$T>) -> (tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>) {
  %sum_empty = tensor.empty() : tensor<$Mx$Nx$T>
  %sum, %difference, %product, %negative = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>)
      outs(%sum_empty, %sum_empty, %sum_empty, %sum_empty : tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>) {
  ^bb0(%in0: $T, %in1: $T, %out0: $T, %out1: $T, %out2: $T, %out3: $T):
    %0 = arith.addf %in0, %in1 : $T
    %1 = arith.subf %in0, %in1 : $T
    %2 = arith.mulf %in0, %in1 : $T
    %3 = math.absf %in0 : $T
    %4 = arith.negf %3 : $T
    linalg.yield %0, %1, %2, %4 : $T, $T, $T, $T
  } -> (tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>)
  return %sum, %difference, %product, %negative : tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>
}
