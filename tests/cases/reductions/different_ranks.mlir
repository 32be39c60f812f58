// The outputs of one op each reduce their own loops, or none. One keeps only its last value.
//
// CASE odd: A=5 M=13 N=67
// CASE dynamic_no_steps: A=?5 M=?13 N=?0
// INPUT x: whole(-1000, 1000)
// EXPECT: sums + x.sum(2)
// EXPECT: np.maximum(peaks, x.max((0, 2), initial=-2**31))
// EXPECT: x[-1, :, -1] if N else peaks
// EXPECT: total + (x * x).sum()
// EXPECT: x * x
func.func @main(%x: tensor<$Ax$Mx$Nxi32>, %sums: tensor<$Ax$Mxi32>, %peaks: tensor<$Mxi32>, %total: tensor<i32>) -> (tensor<$Ax$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<i32>, tensor<$Ax$Mx$Nxi32>) {
  %r0, %r1, %r2, %r3, %r4 = linalg.generic {
      indexing_maps = [affine_map<(a, i, j) -> (a, i, j)>, affine_map<(a, i, j) -> (a, i)>, affine_map<(a, i, j) -> (i)>, affine_map<(a, i, j) -> (i)>, affine_map<(a, i, j) -> ()>, affine_map<(a, i, j) -> (a, i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x : tensor<$Ax$Mx$Nxi32>)
      outs(%sums, %peaks, %peaks, %total, %x : tensor<$Ax$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<i32>, tensor<$Ax$Mx$Nxi32>) {
  ^bb0(%in: i32, %sum: i32, %peak: i32, %last: i32, %all: i32, %out: i32):
    %0 = arith.addi %sum, %in : i32
    %1 = arith.maxsi %peak, %in : i32
    %2 = arith.muli %in, %in : i32
    %3 = arith.addi %all, %2 : i32
    linalg.yield %0, %1, %in, %3, %2 : i32, i32, i32, i32, i32
  } -> (tensor<$Ax$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<i32>, tensor<$Ax$Mx$Nxi32>)
  return %r0, %r1, %r2, %r3, %r4 : tensor<$Ax$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>, tensor<i32>, tensor<$Ax$Mx$Nxi32>
}
