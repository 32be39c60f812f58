// Windows that overlap in part, whose corners are given column first.
//
// CASE odd: M=19 N=23 U=41 H=3 W=5
// INPUT corners: whole(0, [N - W + 1, M - H + 1])
// LET at: (corners[:, None, ::-1] + np.argwhere(np.ones((H, W)))).reshape(-1, 2)
// EXPECT: scattered(x, at, patches.ravel())
func.func @main(%x: tensor<$Mx$Nxf32>, %corners: tensor<$Ux2xi64>, %patches: tensor<$Ux$Hx$Wxf32>) -> tensor<$Mx$Nxf32> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 1, 0>} unique_indices(true)
      ins(%patches, %corners : tensor<$Ux$Hx$Wxf32>, tensor<$Ux2xi64>)
      outs(%x : tensor<$Mx$Nxf32>) {
  ^bb0(%update: f32, %old: f32):
    tm_tensor.yield %update : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
