// A pad by amounts that the call gives, past 32 bits, of which a window is read.
//
// CASE edge: LOW=4294967301 AT=4294967290
// CASE low_bits_alike: AT=0
// CASE after: LOW=5 AT=4294967296
// INPUT low: LOW
// INPUT at: AT
// LET i: AT - LOW + np.arange(67)
// EXPECT: np.where((0 <= i) & (i < 37), x[i % 37], -1)
// ONLY: (?!cpu)
func.func @main(%x: tensor<37xf32>, %low: index, %at: index) -> tensor<67xf32> {
  %filler = arith.constant -1.0 : f32
  %padded = tensor.pad %x low[%low] high[8589934592] {
  ^bb0(%i: index):
    tensor.yield %filler : f32
  } : tensor<37xf32> to tensor<?xf32>
  %r = tensor.extract_slice %padded[%at] [67] [1] : tensor<?xf32> to tensor<67xf32>
  return %r : tensor<67xf32>
}
