// Scans of what is the same along the row, and of quotients, which no lane past the row's end may fail.
//
// CASE odd: M=5 N=211
// CASE dynamic_pieces: M=?2 N=?17011
// INPUT x: whole(1, 99)
// EXPECT: y[:, None] * np.arange(1, N + 1)
// EXPECT: (1000 // x).cumsum(1)
func.func @main(%x: tensor<$Mx$Nxi32>, %y: tensor<$Mxi32>) -> (tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %c1000 = arith.constant 1000 : i32
  %copies, %quotients = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : tensor<$Mx$Nxi32>, tensor<$Mxi32>)
      outs(%x, %x : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  ^bb0(%in: i32, %same: i32, %out0: i32, %out1: i32):
    %0 = arith.divsi %c1000, %in : i32
    linalg.yield %same, %0 : i32, i32
  } -> (tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>)
  %multiples, %last0 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%copies : tensor<$Mx$Nxi32>)
      outs(%x, %y : tensor<$Mx$Nxi32>, tensor<$Mxi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<$Mxi32>
  %sums, %last1 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%quotients : tensor<$Mx$Nxi32>)
      outs(%x, %y : tensor<$Mx$Nxi32>, tensor<$Mxi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<$Mxi32>
  return %multiples, %sums : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
