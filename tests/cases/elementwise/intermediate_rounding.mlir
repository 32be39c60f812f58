// A fused chain rounds after each op as the unfused one does, and keeps its order.
//
// CASE f16: N=1021 T=f16 BIG=1024
// CASE bf16: T=bf16 BIG=128
// CASE f32: T=f32 BIG=8388608
// INPUT x: uniform(0, 8)
// EXPECT: cast(x + BIG, T) - BIG
// KERNELS: 1
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>) -> tensor<$Nx$T> {
  %big = arith.constant $BIG.0 : $T
  %raised_empty = tensor.empty() : tensor<$Nx$T>
  %raised = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%x : tensor<$Nx$T>)
      outs(%raised_empty : tensor<$Nx$T>) {
  ^bb0(%in: $T, %out: $T):
    %0 = arith.addf %in, %big : $T
    linalg.yield %0 : $T
  } -> tensor<$Nx$T>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%raised : tensor<$Nx$T>)
      outs(%raised_empty : tensor<$Nx$T>) {
  ^bb0(%in: $T, %out: $T):
    %0 = arith.subf %in, %big : $T
    linalg.yield %0 : $T
  } -> tensor<$Nx$T>
  return %r : tensor<$Nx$T>
}
