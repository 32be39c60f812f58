// The outputs take part as the best so far, and the lesser index wins a tie. The second op is
// given its indices.
//
// CASE odd: M=5 N=211 K=7
// CASE fewer_than_kept: N=3
// CASE no_rows: M=0
// CASE dynamic_long: M=?2 N=?5003 K=?9
// INPUT x: sprinkle(whole(0, N // 3 + 2), 0.01, nan)
// INPUT best: whole(0, N // 3 + 4)
// INPUT ids: whole(0, 2**20)
// INPUT at: whole(0, N)
// LET all: np.hstack([x, best])
// LET own: np.hstack([np.indices(x.shape)[1], at])
// LET given: np.hstack([ids, at])
// LET greatest: np.lexsort((own, -all, ~np.isnan(all)))[:, :K]
// LET least: np.lexsort((given, all))[:, :K]
// EXPECT: np.take_along_axis(all, greatest, 1)
// EXPECT: np.take_along_axis(own, greatest, 1)
// EXPECT: np.take_along_axis(given, least, 1)
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Mx$Nxf32>, %ids: tensor<$Mx$Nxi32>, %best: tensor<$Mx$Kxf32>, %at: tensor<$Mx$Kxi32>) -> (tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>, tensor<$Mx$Kxi32>) {
  %greatest, %greatest_at = tm_tensor.topk dimension(1)
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%best, %at : tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>) {
  ^bb0(%a: f32, %b: f32):
    %0 = arith.cmpf ogt, %a, %b : f32
    tm_tensor.yield %0 : i1
  } -> tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>
  %least, %least_at = tm_tensor.topk dimension(1)
      ins(%x, %ids : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>)
      outs(%best, %at : tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>) {
  ^bb0(%a: f32, %b: f32):
    %0 = arith.cmpf olt, %a, %b : f32
    tm_tensor.yield %0 : i1
  } -> tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>
  return %greatest, %greatest_at, %least_at : tensor<$Mx$Kxf32>, tensor<$Mx$Kxi32>, tensor<$Mx$Kxi32>
}
