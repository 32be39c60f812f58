// An integer division in which one divisor is zero.
//
// CASE odd: N=211
// INPUT y: np.arange(N) - 77
// FAILS: division by zero
func.func @main(%x: tensor<$Nxi32>, %y: tensor<$Nxi32>) -> tensor<$Nxi32> {
  %r = arith.divsi %x, %y : tensor<$Nxi32> // fails here
  return %r : tensor<$Nxi32>
}
