// Padded NHWC convolutions of halves and of bytes, with a stride, whose channels fill whole
// vectors.
//
// CASE ragged: B=2 H=9 W=11 C=48 F=80 S=1
// CASE strided: C=16 S=2 H=13
// CASE dynamic_batch: B=?3 C=16
// LET around: ((0, 0), (1, 1), (1, 1), (0, 0))
// EXPECT: einsum("nhwcij,ijcf->nhwf", windows(np.pad(x, around), (1, 2), (3, 3), S), w)
// EXPECT: einsum("nhwcij,fijc->nhwf", windows(np.pad(p, around), (1, 2), (3, 3), S), q)
// TOLERANCE: 2e-5
// KERNELS: 2
// SCHEDULE: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
func.func @main(%x: tensor<$Bx$Hx$Wx$Cxf16>, %w: tensor<3x3x$Cx$Fxf16>, %p: tensor<$Bx$Hx$Wx$Cxi8>, %q: tensor<$Fx3x3x$Cxi8>) -> (tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>, tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>) {
  %zero = arith.constant 0.0 : f16
  %zero_f32 = arith.constant 0.0 : f32
  %zero_i8 = arith.constant 0 : i8
  %zero_i32 = arith.constant 0 : i32
  %padded_x = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero : f16
  } : tensor<$Bx$Hx$Wx$Cxf16> to tensor<$Bx${H + 2}x${W + 2}x$Cxf16>
  %halves_empty = tensor.empty() : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>
  %halves_init = linalg.fill ins(%zero_f32 : f32) outs(%halves_empty : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>) -> tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>
  %halves = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<$S> : vector<2xi64>}
      ins(%padded_x, %w : tensor<$Bx${H + 2}x${W + 2}x$Cxf16>, tensor<3x3x$Cx$Fxf16>)
      outs(%halves_init : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>) -> tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>
  %padded_p = tensor.pad %p low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero_i8 : i8
  } : tensor<$Bx$Hx$Wx$Cxi8> to tensor<$Bx${H + 2}x${W + 2}x$Cxi8>
  %bytes_empty = tensor.empty() : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>
  %bytes_init = linalg.fill ins(%zero_i32 : i32) outs(%bytes_empty : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>) -> tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>
  %bytes = linalg.conv_2d_nhwc_fhwc {dilations = dense<1> : vector<2xi64>, strides = dense<$S> : vector<2xi64>}
      ins(%padded_p, %q : tensor<$Bx${H + 2}x${W + 2}x$Cxi8>, tensor<$Fx3x3x$Cxi8>)
      outs(%bytes_init : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>) -> tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>
  return %halves, %bytes : tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxf32>, tensor<$Bx${(H - 1) // S + 1}x${(W - 1) // S + 1}x$Fxi32>
}
