// Depth to space: a transpose of rank 6 between reshapes.
//
// CASE odd: C=3 H=5 W=7
// EXPECT: x.reshape(1, C, 2, 2, H, W).transpose(0, 1, 4, 2, 5, 3).reshape(1, C, 2 * H, 2 * W)
// KERNELS: 1
func.func @main(%x: tensor<1x${4 * C}x$Hx$Wxf32>) -> tensor<1x$Cx${2 * H}x${2 * W}xf32> {
  %split = tensor.expand_shape %x [[0], [1, 2, 3], [4], [5]] output_shape [1, $C, 2, 2, $H, $W] : tensor<1x${4 * C}x$Hx$Wxf32> into tensor<1x$Cx2x2x$Hx$Wxf32>
  %moved_empty = tensor.empty() : tensor<1x$Cx$Hx2x$Wx2xf32>
  %moved = linalg.transpose ins(%split : tensor<1x$Cx2x2x$Hx$Wxf32>)
      outs(%moved_empty : tensor<1x$Cx$Hx2x$Wx2xf32>) permutation = [0, 1, 4, 2, 5, 3]
  %r = tensor.collapse_shape %moved [[0], [1], [2, 3], [4, 5]] : tensor<1x$Cx$Hx2x$Wx2xf32> into tensor<1x$Cx${2 * H}x${2 * W}xf32>
  return %r : tensor<1x$Cx${2 * H}x${2 * W}xf32>
}
