// A window that leaves the destination. Some would land inside it if only the offset were checked,
// or if the index were cut to 32 bits.
//
// CASE one_past: U=45 N=31 ROW=31 COLUMN=0
// CASE negative: ROW=3 COLUMN=-1
// CASE window_end: ROW=3 COLUMN=6
// CASE huge: ROW=4294967299
// CASE no_sort: U=1
// CASE empty_destination: N=?0 ROW=0
// INPUT ids: placed(whole(0, 5), U // 2, [int(ROW), int(COLUMN)])
// FAILS: out of (range|bounds)
func.func @main(%x: tensor<$Nx8xf32>, %ids: tensor<$Ux2xi64>, %windows: tensor<$Ux3xf32>) -> tensor<$Nx8xf32> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%windows, %ids : tensor<$Ux3xf32>, tensor<$Ux2xi64>) outs(%x : tensor<$Nx8xf32>) { // fails here
  ^bb0(%update: f32, %old: f32):
    %0 = arith.addf %update, %old : f32
    tm_tensor.yield %0 : f32
  } -> tensor<$Nx8xf32>
  return %r : tensor<$Nx8xf32>
}
