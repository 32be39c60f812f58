// A grouped convolution as torch-mlir writes it, between reshapes of the channels.
//
// CASE odd: B=2 G=3 C=4 F=5 H=9 W=7
// LET patches: windows(x.reshape(B, G, C, H, W), (3, 4), (3, 3))
// EXPECT: einsum("ngchwij,gfcij->ngfhw", patches, w.reshape(G, F, C, 3, 3)).reshape(B, G * F, H - 2, W - 2)
// TOLERANCE: 2e-5
// KERNELS: 1
func.func @main(%x: tensor<$Bx${G * C}x$Hx$Wxf32>, %w: tensor<${G * F}x$Cx3x3xf32>) -> tensor<$Bx${G * F}x${H - 2}x${W - 2}xf32> {
  %zero = arith.constant 0.0 : f32
  %groups = tensor.expand_shape %x [[0], [1, 2], [3], [4]] output_shape [$B, $G, $C, $H, $W] : tensor<$Bx${G * C}x$Hx$Wxf32> into tensor<$Bx$Gx$Cx$Hx$Wxf32>
  %filters = tensor.expand_shape %w [[0, 1], [2], [3], [4]] output_shape [$G, $F, $C, 3, 3] : tensor<${G * F}x$Cx3x3xf32> into tensor<$Gx$Fx$Cx3x3xf32>
  %conv_empty = tensor.empty() : tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32>
  %conv_init = linalg.fill ins(%zero : f32) outs(%conv_empty : tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32>) -> tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32>
  %conv = linalg.conv_2d_ngchw_gfchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%groups, %filters : tensor<$Bx$Gx$Cx$Hx$Wxf32>, tensor<$Gx$Fx$Cx3x3xf32>)
      outs(%conv_init : tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32>) -> tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32>
  %r = tensor.collapse_shape %conv [[0], [1, 2], [3], [4]] : tensor<$Bx$Gx$Fx${H - 2}x${W - 2}xf32> into tensor<$Bx${G * F}x${H - 2}x${W - 2}xf32>
  return %r : tensor<$Bx${G * F}x${H - 2}x${W - 2}xf32>
}
