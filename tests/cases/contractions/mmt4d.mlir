// A product of matrices that are already tiled.
//
// CASE odd: M=5 N=3 K=7
// EXPECT: einsum("mkac,nkbc->mnab", a, b)
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Mx$Kx8x2xf32>, %b: tensor<$Nx$Kx4x2xf32>) -> tensor<$Mx$Nx8x4xf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Mx$Nx8x4xf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nx8x4xf32>) -> tensor<$Mx$Nx8x4xf32>
  %r = linalg.mmt4d
      ins(%a, %b : tensor<$Mx$Kx8x2xf32>, tensor<$Nx$Kx4x2xf32>)
      outs(%r_init : tensor<$Mx$Nx8x4xf32>) -> tensor<$Mx$Nx8x4xf32>
  return %r : tensor<$Mx$Nx8x4xf32>
}
