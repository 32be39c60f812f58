// nn.Conv2d as torch-mlir writes it: padded, starting from a broadcast bias, with a ReLU
// after.
//
// CASE odd: B=2 C=5 F=19 H=11 W=13 K=3 P=1 S=1 D=1
// CASE stem: B=1 C=3 F=16 H=23 W=24 K=7 P=3 S=2
// CASE dilated: P=2 D=2
// CASE pointwise: C=32 F=32 H=8 W=8 K=1 P=0
// CASE dynamic_batch: B=?3
// LET padded: np.pad(x, ((0, 0), (0, 0), (P, P), (P, P)))
// LET conv: einsum("nchwij,fcij->nfhw", windows(padded, (2, 3), (K, K), S, D), w)
// EXPECT: np.maximum(conv + bias[:, None, None], 0)
// TOLERANCE: 2e-5
// KERNELS: 1
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>, %w: tensor<$Fx$Cx$Kx$Kxf32>, %bias: tensor<$Fxf32>) -> tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, $P, $P] high[0, 0, $P, $P] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero : f32
  } : tensor<$Bx$Cx$Hx$Wxf32> to tensor<$Bx$Cx${H + 2 * P}x${W + 2 * P}xf32>
  %init_empty = tensor.empty() : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>
  %init = linalg.broadcast ins(%bias : tensor<$Fxf32>)
      outs(%init_empty : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>) dimensions = [0, 2, 3]
  %conv = linalg.conv_2d_nchw_fchw {dilations = dense<$D> : vector<2xi64>, strides = dense<$S> : vector<2xi64>}
      ins(%padded, %w : tensor<$Bx$Cx${H + 2 * P}x${W + 2 * P}xf32>, tensor<$Fx$Cx$Kx$Kxf32>)
      outs(%init : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>) -> tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>)
      outs(%init_empty : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.cmpf ugt, %in, %zero : f32
    %1 = arith.select %0, %in, %zero : f32
    linalg.yield %1 : f32
  } -> tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>
  return %r : tensor<$Bx$Fx${(H - 1) // S + 1}x${(W - 1) // S + 1}xf32>
}
