// One-dimensional convolutions: bare, channels last, and channels first with a stride and a
// dilation.
//
// CASE odd: B=2 W=67 C=5 F=19
// EXPECT: np.correlate(signal, taps)
// EXPECT: einsum("nwci,icf->nwf", windows(x, [1], [3]), f)
// EXPECT: einsum("ncwi,fci->nfw", windows(y, [2], [3], 2, 3), g)
// TOLERANCE: 2e-5
func.func @main(%signal: tensor<1031xf32>, %taps: tensor<7xf32>, %x: tensor<$Bx$Wx$Cxf32>, %f: tensor<3x$Cx$Fxf32>, %y: tensor<$Bx$Cx$Wxf32>, %g: tensor<$Fx$Cx3xf32>) -> (tensor<1025xf32>, tensor<$Bx${W - 2}x$Fxf32>, tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>) {
  %zero = arith.constant 0.0 : f32
  %bare_empty = tensor.empty() : tensor<1025xf32>
  %bare_init = linalg.fill ins(%zero : f32) outs(%bare_empty : tensor<1025xf32>) -> tensor<1025xf32>
  %bare = linalg.conv_1d
      ins(%signal, %taps : tensor<1031xf32>, tensor<7xf32>)
      outs(%bare_init : tensor<1025xf32>) -> tensor<1025xf32>
  %last_empty = tensor.empty() : tensor<$Bx${W - 2}x$Fxf32>
  %last_init = linalg.fill ins(%zero : f32) outs(%last_empty : tensor<$Bx${W - 2}x$Fxf32>) -> tensor<$Bx${W - 2}x$Fxf32>
  %last = linalg.conv_1d_nwc_wcf {dilations = dense<1> : vector<1xi64>, strides = dense<1> : vector<1xi64>}
      ins(%x, %f : tensor<$Bx$Wx$Cxf32>, tensor<3x$Cx$Fxf32>)
      outs(%last_init : tensor<$Bx${W - 2}x$Fxf32>) -> tensor<$Bx${W - 2}x$Fxf32>
  %first_empty = tensor.empty() : tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>
  %first_init = linalg.fill ins(%zero : f32) outs(%first_empty : tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>) -> tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>
  %first = linalg.conv_1d_ncw_fcw {dilations = dense<3> : vector<1xi64>, strides = dense<2> : vector<1xi64>}
      ins(%y, %g : tensor<$Bx$Cx$Wxf32>, tensor<$Fx$Cx3xf32>)
      outs(%first_init : tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>) -> tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>
  return %bare, %last, %first : tensor<1025xf32>, tensor<$Bx${W - 2}x$Fxf32>, tensor<$Bx$Fx${(W - 7) // 2 + 1}xf32>
}
