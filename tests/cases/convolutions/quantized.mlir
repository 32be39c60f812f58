// A byte convolution with zero points, padded with the input's zero point, and requantized.
//
// CASE odd: C=5 F=19 H=9 W=7
// LET padded: np.pad(x + 5, ((0, 0), (1, 1), (1, 1), (0, 0)))
// EXPECT: np.clip(einsum("nhwcij,ijcf->nhwf", windows(padded, (1, 2), (3, 3)), w - 2) >> 9, -128, 127)
// KERNELS: 1
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<1x$Hx$Wx$Cxi8>, %w: tensor<3x3x$Cx$Fxi8>) -> tensor<1x$Hx$Wx$Fxi8> {
  %cm5 = arith.constant -5 : i8
  %zero = arith.constant 0 : i32
  %c9 = arith.constant 9 : i32
  %cm128 = arith.constant -128 : i32
  %c127 = arith.constant 127 : i32
  %zx = arith.constant -5 : i32
  %zw = arith.constant 2 : i32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %cm5 : i8
  } : tensor<1x$Hx$Wx$Cxi8> to tensor<1x${H + 2}x${W + 2}x$Cxi8>
  %conv_empty = tensor.empty() : tensor<1x$Hx$Wx$Fxi32>
  %conv_init = linalg.fill ins(%zero : i32) outs(%conv_empty : tensor<1x$Hx$Wx$Fxi32>) -> tensor<1x$Hx$Wx$Fxi32>
  %conv = linalg.conv_2d_nhwc_hwcf_q {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %w, %zx, %zw : tensor<1x${H + 2}x${W + 2}x$Cxi8>, tensor<3x3x$Cx$Fxi8>, i32, i32)
      outs(%conv_init : tensor<1x$Hx$Wx$Fxi32>) -> tensor<1x$Hx$Wx$Fxi32>
  %r_empty = tensor.empty() : tensor<1x$Hx$Wx$Fxi8>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv : tensor<1x$Hx$Wx$Fxi32>)
      outs(%r_empty : tensor<1x$Hx$Wx$Fxi8>) {
  ^bb0(%in: i32, %out: i8):
    %0 = arith.shrsi %in, %c9 : i32
    %1 = arith.maxsi %0, %cm128 : i32
    %2 = arith.minsi %1, %c127 : i32
    %3 = arith.trunci %2 : i32 to i8
    linalg.yield %3 : i8
  } -> tensor<1x$Hx$Wx$Fxi8>
  return %r : tensor<1x$Hx$Wx$Fxi8>
}
