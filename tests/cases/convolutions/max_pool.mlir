// nn.MaxPool2d(3, 2, 1): padded with minus infinity, with an empty tensor for the window's
// shape.
//
// CASE odd: B=2 C=5 H=13 W=17
// CASE dynamic_batch: B=?3 W=16
// INPUT x: sprinkle(normal(-5), 0.005, nan)
// EXPECT: windows(np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=-inf), (2, 3), (3, 3), 2).max((4, 5))
// KERNELS: 1
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>) -> tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32> {
  %neg_inf = arith.constant 0xFF800000 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %neg_inf : f32
  } : tensor<$Bx$Cx$Hx$Wxf32> to tensor<$Bx$Cx${H + 2}x${W + 2}xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %r_empty = tensor.empty() : tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>
  %r_init = linalg.fill ins(%neg_inf : f32) outs(%r_empty : tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>) -> tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>
  %r = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%padded, %window : tensor<$Bx$Cx${H + 2}x${W + 2}xf32>, tensor<3x3xf32>)
      outs(%r_init : tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>) -> tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>
  return %r : tensor<$Bx$Cx${(H + 1) // 2}x${(W + 1) // 2}xf32>
}
