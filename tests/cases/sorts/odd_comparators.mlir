// Keys that the comparator derives: a magnitude, and a quotient that no filler of a tile may fail.
// Under the last comparator everything ties.
//
// CASE odd: N=211
// INPUT x: whole(-20, 21)
// INPUT y: whole(1, 99)
// EXPECT: x[ranking(abs(x), 0)]
// EXPECT: y[ranking(100 // y, 0)]
// EXPECT: y
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Nxf32>, %y: tensor<$Nxi32>) -> (tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi32>) {
  %c100 = arith.constant 100 : i32
  %true = arith.constant true
  %by_size = tm_tensor.sort dimension(0)
      outs(%x : tensor<$Nxf32>) {
  ^bb0(%a: f32, %b: f32):
    %0 = math.absf %a : f32
    %1 = math.absf %b : f32
    %2 = arith.cmpf ole, %0, %1 : f32
    tm_tensor.yield %2 : i1
  } -> tensor<$Nxf32>
  %by_quotient = tm_tensor.sort dimension(0)
      outs(%y : tensor<$Nxi32>) {
  ^bb0(%a: i32, %b: i32):
    %0 = arith.divsi %c100, %a : i32
    %1 = arith.divsi %c100, %b : i32
    %2 = arith.cmpi slt, %0, %1 : i32
    tm_tensor.yield %2 : i1
  } -> tensor<$Nxi32>
  %same = tm_tensor.sort dimension(0)
      outs(%y : tensor<$Nxi32>) {
  ^bb0(%a: i32, %b: i32):
    tm_tensor.yield %true : i1
  } -> tensor<$Nxi32>
  return %by_size, %by_quotient, %same : tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi32>
}
