// An exclusive scan begins with its start, which must count once however the row is cut up.
//
// CASE rows: M=7 N=523 AXIS=1
// CASE one_step: N=1
// CASE column_pieces: M=1031 N=5 AXIS=0
// CASE dynamic_pieces: M=?2 N=?20011
// LET sums: x.cumsum(AXIS) - x + np.expand_dims(start, AXIS)
// EXPECT: sums
// EXPECT: sums.take(-1, AXIS)
func.func @main(%x: tensor<$Mx$Nxi32>, %start: tensor<${M if AXIS else N}xi32>) -> (tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>) {
  %empty = tensor.empty() : tensor<$Mx$Nxi32>
  %r, %last = tm_tensor.scan dimension($AXIS) inclusive(false)
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%empty, %start : tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>
  return %r, %last : tensor<$Mx$Nxi32>, tensor<${M if AXIS else N}xi32>
}
