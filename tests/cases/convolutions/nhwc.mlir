// A convolution with unequal strides and dilations, padded on one side with a value that is
// not zero.
//
// CASE odd: B=2 C=7 F=35 H=9 W=11 T=f32
// CASE f16_aligned: C=16 F=32 T=f16
// LET padded: np.pad(x, ((0, 0), (0, 2), (1, 0), (0, 0)), constant_values=1.5)
// EXPECT: einsum("nhwcij,fijc->nhwf", windows(padded, (1, 2), (3, 2), (2, 1), (1, 2)), w)
// TOLERANCE: 2e-5
// KERNELS: 1
func.func @main(%x: tensor<$Bx$Hx$Wx$Cx$T>, %w: tensor<$Fx3x2x$Cx$T>) -> tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32> {
  %c1_5 = arith.constant 1.5 : $T
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 0] high[0, 2, 0, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %c1_5 : $T
  } : tensor<$Bx$Hx$Wx$Cx$T> to tensor<$Bx${H + 2}x${W + 1}x$Cx$T>
  %r_empty = tensor.empty() : tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>) -> tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>
  %r = linalg.conv_2d_nhwc_fhwc {dilations = dense<[1,2]> : vector<2xi64>, strides = dense<[2,1]> : vector<2xi64>}
      ins(%padded, %w : tensor<$Bx${H + 2}x${W + 1}x$Cx$T>, tensor<$Fx3x2x$Cx$T>)
      outs(%r_init : tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>) -> tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>
  return %r : tensor<$Bx${(H + 1) // 2}x${W - 1}x$Fxf32>
}
