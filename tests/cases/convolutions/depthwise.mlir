// Depthwise convolutions: channels first, channels last with a stride, and with a channel
// multiplier.
//
// CASE odd: B=2 C=7 H=11 W=9
// CASE aligned: C=16 W=10
// EXPECT: einsum("nchwij,cij->nchw", windows(x, (2, 3), (3, 3)), f)
// EXPECT: einsum("nhwcij,ijc->nhwc", windows(y, (1, 2), (3, 3), 2), g)
// EXPECT: einsum("nhwcij,ijcm->nhwcm", windows(y, (1, 2), (2, 2)), h)
// TOLERANCE: 2e-5
// KERNELS: 3
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>, %f: tensor<$Cx3x3xf32>, %y: tensor<$Bx$Hx$Wx$Cxf32>, %g: tensor<3x3x$Cxf32>, %h: tensor<2x2x$Cx3xf32>) -> (tensor<$Bx$Cx${H - 2}x${W - 2}xf32>, tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>, tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>) {
  %zero = arith.constant 0.0 : f32
  %first_empty = tensor.empty() : tensor<$Bx$Cx${H - 2}x${W - 2}xf32>
  %first_init = linalg.fill ins(%zero : f32) outs(%first_empty : tensor<$Bx$Cx${H - 2}x${W - 2}xf32>) -> tensor<$Bx$Cx${H - 2}x${W - 2}xf32>
  %first = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%x, %f : tensor<$Bx$Cx$Hx$Wxf32>, tensor<$Cx3x3xf32>)
      outs(%first_init : tensor<$Bx$Cx${H - 2}x${W - 2}xf32>) -> tensor<$Bx$Cx${H - 2}x${W - 2}xf32>
  %last_empty = tensor.empty() : tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>
  %last_init = linalg.fill ins(%zero : f32) outs(%last_empty : tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>) -> tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>
  %last = linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%y, %g : tensor<$Bx$Hx$Wx$Cxf32>, tensor<3x3x$Cxf32>)
      outs(%last_init : tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>) -> tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>
  %multiplied_empty = tensor.empty() : tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>
  %multiplied_init = linalg.fill ins(%zero : f32) outs(%multiplied_empty : tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>) -> tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>
  %multiplied = linalg.depthwise_conv_2d_nhwc_hwcm {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%y, %h : tensor<$Bx$Hx$Wx$Cxf32>, tensor<2x2x$Cx3xf32>)
      outs(%multiplied_init : tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>) -> tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>
  return %first, %last, %multiplied : tensor<$Bx$Cx${H - 2}x${W - 2}xf32>, tensor<$Bx${(H - 1) // 2}x${(W - 1) // 2}x$Cxf32>, tensor<$Bx${H - 1}x${W - 1}x$Cx3xf32>
}
