// Small slices of a broadcast and of a pad that have more than 2^32 elements, and are never stored.
//
// CASE constant: N=211 AT=8589934590 OFFSET=8589934590
// CASE argument: OFFSET=%at
// CASE low_bits_alike: AT=4294967294 OFFSET=%at
// INPUT at: AT
// LET i: AT + 3 * np.arange(67)
// EXPECT: x[i % N]
// EXPECT: np.where(i >= 2**33, x[(i - 2**33) % N], -1)
// ONLY: (?!cpu)
func.func @main(%x: tensor<$Nxf32>, %at: index) -> (tensor<67xf32>, tensor<67xf32>) {
  %filler = arith.constant -1.0 : f32
  %empty = tensor.empty() : tensor<50000017x$Nxf32>
  %copies = linalg.broadcast ins(%x : tensor<$Nxf32>) outs(%empty : tensor<50000017x$Nxf32>) dimensions = [0]
  %flat = tensor.collapse_shape %copies [[0, 1]] : tensor<50000017x$Nxf32> into tensor<${50000017 * N}xf32>
  %repeated = tensor.extract_slice %flat[$OFFSET] [67] [3] : tensor<${50000017 * N}xf32> to tensor<67xf32>
  %padded = tensor.pad %x low[8589934592] high[5] {
  ^bb0(%i: index):
    tensor.yield %filler : f32
  } : tensor<$Nxf32> to tensor<${2**33 + N + 5}xf32>
  %edge = tensor.extract_slice %padded[$OFFSET] [67] [3] : tensor<${2**33 + N + 5}xf32> to tensor<67xf32>
  return %repeated, %edge : tensor<67xf32>, tensor<67xf32>
}
