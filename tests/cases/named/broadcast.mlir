// linalg.broadcast to leading, middle and trailing axes, as results.
//
// CASE odd: B=3 M=5 N=67
// CASE aligned: M=4 N=64
// EXPECT: np.broadcast_to(x[:, None], (B, M, N))
// EXPECT: np.broadcast_to(y[:, None], (B, M, N))
// EXPECT: np.full((M, N), s)
func.func @main(%x: tensor<$Bx$Nxf32>, %y: tensor<$Mxi16>, %s: tensor<f32>) -> (tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx$Nxi16>, tensor<$Mx$Nxf32>) {
  %middle_empty = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %middle = linalg.broadcast ins(%x : tensor<$Bx$Nxf32>)
      outs(%middle_empty : tensor<$Bx$Mx$Nxf32>) dimensions = [1]
  %outer_empty = tensor.empty() : tensor<$Bx$Mx$Nxi16>
  %outer = linalg.broadcast ins(%y : tensor<$Mxi16>)
      outs(%outer_empty : tensor<$Bx$Mx$Nxi16>) dimensions = [0, 2]
  %all_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %all = linalg.broadcast ins(%s : tensor<f32>)
      outs(%all_empty : tensor<$Mx$Nxf32>) dimensions = [0, 1]
  return %middle, %outer, %all : tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx$Nxi16>, tensor<$Mx$Nxf32>
}
