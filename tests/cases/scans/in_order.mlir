// Bodies whose operands cannot change places: a recurrence that takes a value from outside, one
// that carries the last nonzero element forward, and one that ignores the elements.
//
// CASE rows: M=7 N=131 AXIS=1
// CASE dynamic_columns: M=?67 N=?37 AXIS=0
// INPUT x: sprinkle(0, 0.2, -5, 3, 1001)
// EXPECT: scanned(lambda a, b: a * rate - b, x, AXIS)
// EXPECT: scanned(lambda a, b: np.where(b != 0, b, a), x, AXIS)
// EXPECT: scanned(lambda a, b: a + a, x, AXIS)
func.func @main(%x: tensor<$Mx$Nxi32>, %start: tensor<${M if AXIS else N}xi32>, %rate: i32) -> (tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<$Mx$Nxi32>
  %decayed, %last0 = tm_tensor.scan dimension($AXIS) inclusive(true)
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%empty, %start : tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.muli %so_far, %rate : i32
    %1 = arith.subi %0, %in : i32
    tm_tensor.yield %1 : i32
  } -> tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>
  %filled, %last1 = tm_tensor.scan dimension($AXIS) inclusive(true)
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%empty, %start : tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.cmpi ne, %in, %zero : i32
    %1 = arith.select %0, %in, %so_far : i32
    tm_tensor.yield %1 : i32
  } -> tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>
  %doubled, %last2 = tm_tensor.scan dimension($AXIS) inclusive(true)
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%empty, %start : tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %so_far : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>
  return %decayed, %filled, %doubled : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
