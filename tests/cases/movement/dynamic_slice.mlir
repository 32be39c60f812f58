// StableHLO's dynamic_slice and dynamic_update_slice: the offset is read from a tensor and
// clamped.
//
// CASE inside: AT=5
// CASE clamped: AT=99
// INPUT at: AT
// LET i: min(AT, 13)
// EXPECT: cache[:, i : i + 3]
// EXPECT: placed(cache, np.s_[:, i : i + 3], update)
func.func @main(%cache: tensor<5x16x12xf32>, %update: tensor<5x3x12xf32>, %at: tensor<i32>) -> (tensor<5x3x12xf32>, tensor<5x16x12xf32>) {
  %c0 = arith.constant 0 : index
  %c13 = arith.constant 13 : index
  %raw = tensor.extract %at[] : tensor<i32>
  %wanted = arith.index_cast %raw : i32 to index
  %above = arith.maxsi %wanted, %c0 : index
  %offset = arith.minsi %above, %c13 : index
  %read = tensor.extract_slice %cache[0, %offset, 0] [5, 3, 12] [1, 1, 1] : tensor<5x16x12xf32> to tensor<5x3x12xf32>
  %written = tensor.insert_slice %update into %cache[0, %offset, 0] [5, 3, 12] [1, 1, 1] : tensor<5x3x12xf32> into tensor<5x16x12xf32>
  return %read, %written : tensor<5x3x12xf32>, tensor<5x16x12xf32>
}
