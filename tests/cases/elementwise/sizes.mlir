// One fused chain at the sizes where a tail, a vector or a block begins or ends.
//
// CASE prime: M=31 N=67
// CASE one: M=1 N=1
// CASE empty: M=0
// CASE block_less_one: M=1 N=1023
// CASE block_and_one: M=1 N=1025
// CASE dynamic: M=?33 N=?7
// CASE dynamic_aligned: M=?32 N=64
// CASE dynamic_empty: M=?3 N=?0
// EXPECT: np.maximum(x * y + x, 0)
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %product_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %product = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%product_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %sum = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%product, %x : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%product_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<$Mx$Nxf32>)
      outs(%product_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.cmpf ugt, %in, %zero : f32
    %1 = arith.select %0, %in, %zero : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
