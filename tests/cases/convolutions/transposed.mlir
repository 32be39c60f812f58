// A transposed convolution as torch-mlir writes it: the input spread into zeros, and the
// filter flipped.
//
// CASE odd: C=3 F=5 H=5 W=6
// LET spread: placed(np.zeros((1, C, 2 * H + 3, 2 * W + 3)), np.s_[..., 2:-2:2, 2:-2:2], x)
// EXPECT: einsum("nchwij,cfij->nfhw", windows(spread, (2, 3), (3, 3)), w[..., ::-1, ::-1])
// TOLERANCE: 2e-5
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<1x$Cx$Hx$Wxf32>, %w: tensor<$Cx$Fx3x3xf32>) -> tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %flipped_empty = tensor.empty() : tensor<$Fx$Cx3x3xf32>
  %flipped = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%flipped_empty : tensor<$Fx$Cx3x3xf32>) {
  ^bb0(%out: f32):
    %0 = linalg.index 1 : index
    %1 = linalg.index 0 : index
    %2 = linalg.index 2 : index
    %3 = arith.subi %c2, %2 : index
    %4 = linalg.index 3 : index
    %5 = arith.subi %c2, %4 : index
    %6 = tensor.extract %w[%0, %1, %3, %5] : tensor<$Cx$Fx3x3xf32>
    linalg.yield %6 : f32
  } -> tensor<$Fx$Cx3x3xf32>
  %zeros_empty = tensor.empty() : tensor<1x$Cx${2 * H + 3}x${2 * W + 3}xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%zeros_empty : tensor<1x$Cx${2 * H + 3}x${2 * W + 3}xf32>) -> tensor<1x$Cx${2 * H + 3}x${2 * W + 3}xf32>
  %spread = tensor.insert_slice %x into %zeros[0, 0, 2, 2] [1, $C, $H, $W] [1, 1, 2, 2] : tensor<1x$Cx$Hx$Wxf32> into tensor<1x$Cx${2 * H + 3}x${2 * W + 3}xf32>
  %r_empty = tensor.empty() : tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>) -> tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>
  %r = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%spread, %flipped : tensor<1x$Cx${2 * H + 3}x${2 * W + 3}xf32>, tensor<$Fx$Cx3x3xf32>)
      outs(%r_init : tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>) -> tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>
  return %r : tensor<1x$Fx${2 * H + 1}x${2 * W + 1}xf32>
}
