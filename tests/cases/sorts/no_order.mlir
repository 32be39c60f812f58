// With a NaN, a comparison of magnitudes is no order. The sort must still lose no element.
//
// CASE odd: N=211
// CASE merged: N=4099
// INPUT x: sprinkle(normal(), 0.2, nan)
// EXPECT: np.sort(ids)
// ONLY merged: (?!vulkan)
func.func @main(%x: tensor<$Nxf32>, %ids: tensor<$Nxi32>) -> tensor<$Nxi32> {
  %keys, %moved = tm_tensor.sort dimension(0)
      outs(%x, %ids : tensor<$Nxf32>, tensor<$Nxi32>) {
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %0 = math.absf %a : f32
    %1 = math.absf %b : f32
    %2 = arith.cmpf olt, %0, %1 : f32
    tm_tensor.yield %2 : i1
  } -> tensor<$Nxf32>, tensor<$Nxi32>
  %r = tm_tensor.sort dimension(0)
      outs(%moved : tensor<$Nxi32>) {
  ^bb0(%a: i32, %b: i32):
    %0 = arith.cmpi slt, %a, %b : i32
    tm_tensor.yield %0 : i1
  } -> tensor<$Nxi32>
  return %r : tensor<$Nxi32>
}
