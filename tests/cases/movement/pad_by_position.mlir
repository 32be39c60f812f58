// Amounts of padding given at the call, with a value that depends on the position.
//
// CASE odd: N=37 L=?5 H=?11
// INPUT low: L
// INPUT high: H
// EXPECT: placed(np.arange(L + N + H), np.s_[L : L + N], x)
func.func @main(%x: tensor<$Nxi32>, %low: index, %high: index) -> tensor<${L + N + H}xi32> {
  %r = tensor.pad %x low[%low] high[%high] {
  ^bb0(%i0: index):
    %0 = arith.index_cast %i0 : index to i32
    tensor.yield %0 : i32
  } : tensor<$Nxi32> to tensor<${L + N + H}xi32>
  return %r : tensor<${L + N + H}xi32>
}
