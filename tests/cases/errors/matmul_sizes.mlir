// The summed sizes of a product disagree.
//
// CASE odd: M=?5 K=?19 L=?23 N=?7
// FAILS: 19.*23|23.*19
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Lx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul // fails here
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Lx$Nxf32>)
      outs(%r_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
