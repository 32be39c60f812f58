// Results large enough for the largest tiles, and for many blocks.
//
// CASE square: M=1531 N=1540 K=9
// CASE tall: M=9001 N=68 K=20
// INPUT a: whole(-4, 5)
// INPUT b: whole(-4, 5)
// EXPECT: a @ b + 0.0
// KERNELS: 1
// ONLY: sm_
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Kx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%r_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
