// An unchecked index out of range. The last would be in range if it were cut to 32 bits.
//
// CASE one_past: BAD=31
// CASE negative: BAD=-1
// CASE huge: BAD=4294967299
// INPUT ids: placed(whole(0, 31), 17, int(BAD))
// FAILS: out of (range|bounds)
#map = affine_map<(d0, d1) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%table: tensor<31x8xf32>, %ids: tensor<45xi64>) -> tensor<45x8xf32> {
  %r_empty = tensor.empty() : tensor<45x8xf32>
  %r = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<45xi64>)
      outs(%r_empty : tensor<45x8xf32>) {
  ^bb0(%in: i64, %out: f32):
    %0 = arith.index_cast %in : i64 to index
    %1 = linalg.index 1 : index
    %2 = tensor.extract %table[%0, %1] : tensor<31x8xf32> // fails here
    linalg.yield %2 : f32
  } -> tensor<45x8xf32>
  return %r : tensor<45x8xf32>
}
