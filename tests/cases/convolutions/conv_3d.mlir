// Three-dimensional convolutions in both layouts.
//
// CASE odd: C=3 F=17
// EXPECT: einsum("ncdhwijk,fcijk->nfdhw", windows(x, (2, 3, 4), (2, 3, 3)), f)
// EXPECT: einsum("ndhwcijk,ijkcf->ndhwf", windows(y, (1, 2, 3), (3, 2, 3), 2), g)
// TOLERANCE: 2e-5
func.func @main(%x: tensor<1x$Cx5x7x9xf32>, %f: tensor<$Fx$Cx2x3x3xf32>, %y: tensor<2x7x6x9x$Cxf32>, %g: tensor<3x2x3x$Cx$Fxf32>) -> (tensor<1x$Fx4x5x7xf32>, tensor<2x3x3x4x$Fxf32>) {
  %zero = arith.constant 0.0 : f32
  %first_empty = tensor.empty() : tensor<1x$Fx4x5x7xf32>
  %first_init = linalg.fill ins(%zero : f32) outs(%first_empty : tensor<1x$Fx4x5x7xf32>) -> tensor<1x$Fx4x5x7xf32>
  %first = linalg.conv_3d_ncdhw_fcdhw {dilations = dense<1> : vector<3xi64>, strides = dense<1> : vector<3xi64>}
      ins(%x, %f : tensor<1x$Cx5x7x9xf32>, tensor<$Fx$Cx2x3x3xf32>)
      outs(%first_init : tensor<1x$Fx4x5x7xf32>) -> tensor<1x$Fx4x5x7xf32>
  %last_empty = tensor.empty() : tensor<2x3x3x4x$Fxf32>
  %last_init = linalg.fill ins(%zero : f32) outs(%last_empty : tensor<2x3x3x4x$Fxf32>) -> tensor<2x3x3x4x$Fxf32>
  %last = linalg.conv_3d_ndhwc_dhwcf {dilations = dense<1> : vector<3xi64>, strides = dense<2> : vector<3xi64>}
      ins(%y, %g : tensor<2x7x6x9x$Cxf32>, tensor<3x2x3x$Cx$Fxf32>)
      outs(%last_init : tensor<2x3x3x4x$Fxf32>) -> tensor<2x3x3x4x$Fxf32>
  return %first, %last : tensor<1x$Fx4x5x7xf32>, tensor<2x3x3x4x$Fxf32>
}
