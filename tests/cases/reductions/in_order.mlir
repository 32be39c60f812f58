// Bodies that cannot be regrouped: a hash, an alternating difference, the last element, and a
// saturating sum.
//
// CASE odd: M=37 N=301
// CASE one_row: M=1 N=2053
// INPUT x: whole(-60, 61)
// EXPECT: fold(lambda h, v: h * 31 + v, x.T, 7)
// EXPECT: fold(lambda d, v: v - d, x.T, 0)
// EXPECT: x[:, -1]
// EXPECT: fold(lambda s, v: np.maximum(s + v, 0), x.T, 0)
func.func @main(%x: tensor<$Mx$Nxi32>) -> (tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>) {
  %c7 = arith.constant 7 : i32
  %c31 = arith.constant 31 : i32
  %zero = arith.constant 0 : i32
  %hash_empty = tensor.empty() : tensor<$Mxi32>
  %hash_init = linalg.fill ins(%c7 : i32) outs(%hash_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %hash = linalg.reduce ins(%x : tensor<$Mx$Nxi32>) outs(%hash_init : tensor<$Mxi32>) dimensions = [1]
    (%in: i32, %out: i32) {
      %0 = arith.muli %out, %c31 : i32
      %1 = arith.addi %0, %in : i32
      linalg.yield %1 : i32
    }
  %alternating_init = linalg.fill ins(%zero : i32) outs(%hash_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %alternating = linalg.reduce ins(%x : tensor<$Mx$Nxi32>) outs(%alternating_init : tensor<$Mxi32>) dimensions = [1]
    (%in: i32, %out: i32) {
      %0 = arith.subi %in, %out : i32
      linalg.yield %0 : i32
    }
  %last = linalg.reduce ins(%x : tensor<$Mx$Nxi32>) outs(%alternating_init : tensor<$Mxi32>) dimensions = [1]
    (%in: i32, %out: i32) {
      linalg.yield %in : i32
    }
  %saturated = linalg.reduce ins(%x : tensor<$Mx$Nxi32>) outs(%alternating_init : tensor<$Mxi32>) dimensions = [1]
    (%in: i32, %out: i32) {
      %0 = arith.addi %out, %in : i32
      %1 = arith.maxsi %0, %zero : i32
      linalg.yield %1 : i32
    }
  return %hash, %alternating, %last, %saturated : tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>
}
