// Fills and copies as results, with the casts that both may make.
//
// CASE odd: M=9 N=115
// CASE dynamic: M=?9 N=?4
// EXPECT: np.full((M, N), 2.5)
// EXPECT: np.full((M, N), s)
// EXPECT: x
// EXPECT: x
func.func @main(%x: tensor<$Mx$Nxf32>, %s: i32) -> (tensor<$Mx$Nxf16>, tensor<$Mx$Nxi64>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf64>) {
  %c2_5 = arith.constant 2.5 : f16
  %constant_empty = tensor.empty() : tensor<$Mx$Nxf16>
  %constant = linalg.fill ins(%c2_5 : f16) outs(%constant_empty : tensor<$Mx$Nxf16>) -> tensor<$Mx$Nxf16>
  %filled_empty = tensor.empty() : tensor<$Mx$Nxi64>
  %filled = linalg.fill
      ins(%s : i32)
      outs(%filled_empty : tensor<$Mx$Nxi64>) -> tensor<$Mx$Nxi64>
  %same_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %same = linalg.copy
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%same_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %wide_empty = tensor.empty() : tensor<$Mx$Nxf64>
  %wide = linalg.copy
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%wide_empty : tensor<$Mx$Nxf64>) -> tensor<$Mx$Nxf64>
  return %constant, %filled, %same, %wide : tensor<$Mx$Nxf16>, tensor<$Mx$Nxi64>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf64>
}
