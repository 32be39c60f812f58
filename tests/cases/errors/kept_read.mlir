// A read out of range still fails if the select takes it, or if anything else uses it.
//
// CASE taken: BAD=31 OTHER=%zero
// CASE used_elsewhere: BAD=-100 OTHER=%0
// INPUT ids: placed(whole(0, 31), 17, int(BAD))
// FAILS: out of (range|bounds)
func.func @main(%table: tensor<31xf32>, %ids: tensor<45xi64>) -> tensor<45xf32> {
  %ignored = arith.constant -100 : i64
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<45xf32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%ids : tensor<45xi64>)
      outs(%r_empty : tensor<45xf32>) {
  ^bb0(%id: i64, %out: f32):
    %j = arith.index_cast %id : i64 to index
    %0 = tensor.extract %table[%j] : tensor<31xf32> // fails here
    %1 = arith.cmpi eq, %id, %ignored : i64
    %2 = arith.select %1, %zero, %0 : f32
    %3 = arith.addf %2, $OTHER : f32
    linalg.yield %3 : f32
  } -> tensor<45xf32>
  return %r : tensor<45xf32>
}
