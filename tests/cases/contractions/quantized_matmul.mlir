// Zero points are subtracted first, so a tile padded with zero bytes would add to the sum.
//
// CASE odd: M=35 N=67 K=29
// INPUT za: -3
// INPUT zb: 11
// EXPECT: (a - za) @ (b - zb)
func.func @main(%a: tensor<$Mx$Kxi8>, %b: tensor<$Kx$Nxi8>, %za: i32, %zb: i32) -> tensor<$Mx$Nxi32> {
  %zero = arith.constant 0 : i32
  %r_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %r_init = linalg.fill ins(%zero : i32) outs(%r_empty : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %r = linalg.quantized_matmul
      ins(%a, %b, %za, %zb : tensor<$Mx$Kxi8>, tensor<$Kx$Nxi8>, i32, i32)
      outs(%r_init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  return %r : tensor<$Mx$Nxi32>
}
