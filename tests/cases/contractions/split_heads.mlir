// A projection whose result is reshaped and transposed into heads.
//
// CASE odd: B=2 S=13 H=3 D=7 K=29
// CASE aligned: S=16 H=4 D=16 K=32
// EXPECT: (x @ w).reshape(B, S, H, D).transpose(0, 2, 1, 3)
// TOLERANCE: 2e-5
// KERNELS: 2
func.func @main(%x: tensor<$Bx$Sx$Kxf32>, %w: tensor<$Kx${H * D}xf32>) -> tensor<$Bx$Hx$Sx$Dxf32> {
  %zero = arith.constant 0.0 : f32
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<$Bx$Sx$Kxf32> into tensor<${B * S}x$Kxf32>
  %product_empty = tensor.empty() : tensor<${B * S}x${H * D}xf32>
  %product_init = linalg.fill ins(%zero : f32) outs(%product_empty : tensor<${B * S}x${H * D}xf32>) -> tensor<${B * S}x${H * D}xf32>
  %product = linalg.matmul
      ins(%flat, %w : tensor<${B * S}x$Kxf32>, tensor<$Kx${H * D}xf32>)
      outs(%product_init : tensor<${B * S}x${H * D}xf32>) -> tensor<${B * S}x${H * D}xf32>
  %heads = tensor.expand_shape %product [[0, 1], [2, 3]] output_shape [$B, $S, $H, $D] : tensor<${B * S}x${H * D}xf32> into tensor<$Bx$Sx$Hx$Dxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Hx$Sx$Dxf32>
  %r = linalg.transpose ins(%heads : tensor<$Bx$Sx$Hx$Dxf32>)
      outs(%r_empty : tensor<$Bx$Hx$Sx$Dxf32>) permutation = [0, 2, 1, 3]
  return %r : tensor<$Bx$Hx$Sx$Dxf32>
}
