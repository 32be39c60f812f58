// Bytes widened without a sign.
//
// CASE odd: M=35 N=67 K=29
// CASE aligned: M=64 N=64 K=64
// EXPECT: (a & 255) @ (b & 255)
func.func @main(%a: tensor<$Mx$Kxi8>, %b: tensor<$Kx$Nxi8>) -> tensor<$Mx$Nxi32> {
  %zero = arith.constant 0 : i32
  %r_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %r_init = linalg.fill ins(%zero : i32) outs(%r_empty : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %r = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %b : tensor<$Mx$Kxi8>, tensor<$Kx$Nxi8>)
      outs(%r_init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  return %r : tensor<$Mx$Nxi32>
}
