// Each step is a branch that turns out to be constant, but only once the step before it has.
//
// CASE rows: M=3 N=12
// EXPECT: 0 * x
func.func @main(%x: tensor<$Mx$Nxi8>, %start: tensor<$Mxi8>) -> tensor<$Mx$Nxi8> {
  %three = arith.constant 3 : i8
  %zeros = linalg.sub ins(%x, %x : tensor<$Mx$Nxi8>, tensor<$Mx$Nxi8>) outs(%x : tensor<$Mx$Nxi8>) -> tensor<$Mx$Nxi8>
  %all, %last = tm_tensor.scan dimension(1) inclusive(true)
      ins(%zeros : tensor<$Mx$Nxi8>)
      outs(%zeros, %start : tensor<$Mx$Nxi8>, tensor<$Mxi8>) {
  ^bb0(%so_far: i8, %in: i8):
    %0 = arith.muli %so_far, %three : i8
    %1 = arith.addi %0, %in : i8
    tm_tensor.yield %1 : i8
  } -> tensor<$Mx$Nxi8>, tensor<$Mxi8>
  return %all : tensor<$Mx$Nxi8>
}
