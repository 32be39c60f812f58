// Arith and math ops applied to whole tensors, as StableHLO leaves them.
//
// CASE odd: M=7 N=33
// EXPECT: np.where(x < y, np.abs(x) * 2, y)
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %two = arith.constant dense<2.0> : tensor<$Mx$Nxf32>
  %size = math.absf %x : tensor<$Mx$Nxf32>
  %doubled = arith.mulf %size, %two : tensor<$Mx$Nxf32>
  %less = arith.cmpf olt, %x, %y : tensor<$Mx$Nxf32>
  %r = arith.select %less, %doubled, %y : tensor<$Mx$Nxi1>, tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
