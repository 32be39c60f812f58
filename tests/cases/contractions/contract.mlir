// linalg.contract with two summed axes and a transposed result.
//
// CASE odd: M=37 N=41 H=3 D=11
// EXPECT: einsum("hmd,dnh->nm", a, b)
// TOLERANCE: 2e-5
// KERNELS: 1
func.func @main(%a: tensor<$Hx$Mx$Dxf32>, %b: tensor<$Dx$Nx$Hxf32>) -> tensor<$Nx$Mxf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Nx$Mxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Nx$Mxf32>) -> tensor<$Nx$Mxf32>
  %r = linalg.contract indexing_maps = [affine_map<(m, n, h, d) -> (h, m, d)>, affine_map<(m, n, h, d) -> (d, n, h)>, affine_map<(m, n, h, d) -> (n, m)>]
      ins(%a, %b : tensor<$Hx$Mx$Dxf32>, tensor<$Dx$Nx$Hxf32>)
      outs(%r_init : tensor<$Nx$Mxf32>) -> tensor<$Nx$Mxf32>
  return %r : tensor<$Nx$Mxf32>
}
