// ReLU of a 3x3 NHWC convolution with stride 1 and zero padding 1.
//
// CASE full: B=4 H=56 W=56 C=64 F=64
// CASE odd: B=2 H=11 W=13 C=7 F=19
// CASE aligned: B=1 H=8 W=16 C=32
// INPUT filter: normal(0, 0.05)
// LET padded: np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
// EXPECT: np.maximum(einsum("nhwcij,ijcf->nhwf", windows(padded, (1, 2), (3, 3)), filter), 0)
// TOLERANCE: 1e-4
// KERNELS: 1
// SCHEDULE: contraction
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<$Bx$Hx$Wx$Cxf32>, %filter: tensor<3x3x$Cx$Fxf32>) -> tensor<$Bx$Hx$Wx$Fxf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero : f32
  } : tensor<$Bx$Hx$Wx$Cxf32> to tensor<$Bx${H + 2}x${W + 2}x$Cxf32>
  %init_e = tensor.empty() : tensor<$Bx$Hx$Wx$Fxf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<$Bx$Hx$Wx$Fxf32>) -> tensor<$Bx$Hx$Wx$Fxf32>
  %conv = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%padded, %filter : tensor<$Bx${H + 2}x${W + 2}x$Cxf32>, tensor<3x3x$Cx$Fxf32>)
      outs(%init : tensor<$Bx$Hx$Wx$Fxf32>) -> tensor<$Bx$Hx$Wx$Fxf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv : tensor<$Bx$Hx$Wx$Fxf32>)
      outs(%init_e : tensor<$Bx$Hx$Wx$Fxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.cmpf ugt, %in, %zero : f32
    %1 = arith.select %0, %in, %zero : f32
    linalg.yield %1 : f32
  } -> tensor<$Bx$Hx$Wx$Fxf32>
  return %r : tensor<$Bx$Hx$Wx$Fxf32>
}
