// A convolution whose image size is known only at the call.
//
// CASE odd: H=?12 W=?9
// EXPECT: einsum("nhwcij,ijcf->nhwf", windows(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (1, 2), (3, 3)), w)
// TOLERANCE: 2e-5
func.func @main(%x: tensor<1x$Hx$Wx8xf32>, %w: tensor<3x3x8x20xf32>) -> tensor<1x$Hx$Wx20xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero : f32
  } : tensor<1x$Hx$Wx8xf32> to tensor<1x${H + 2}x${W + 2}x8xf32>
  %r_empty = tensor.empty() : tensor<1x$Hx$Wx20xf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<1x$Hx$Wx20xf32>) -> tensor<1x$Hx$Wx20xf32>
  %r = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %w : tensor<1x${H + 2}x${W + 2}x8xf32>, tensor<3x3x8x20xf32>)
      outs(%r_init : tensor<1x$Hx$Wx20xf32>) -> tensor<1x$Hx$Wx20xf32>
  return %r : tensor<1x$Hx$Wx20xf32>
}
