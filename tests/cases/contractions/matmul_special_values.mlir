// A NaN or an infinity reaches its own row and column alone, and the padding of a tile adds
// none.
//
// CASE odd: M=37 N=35 K=19
// INPUT a: sprinkle(normal(), 0.01, nan, inf, -inf)
// INPUT b: sprinkle(normal(), 0.01, inf, 0.0)
// EXPECT: (a[:, :, None] * b).sum(1)
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Kx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%r_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
