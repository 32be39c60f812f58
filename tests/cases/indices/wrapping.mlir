// A hash of a position and of sizes. It wraps, so nothing follows from their being positive.
//
// CASE golden: M=37 N=67 T=i64 FACTOR=-7046029254386353131
// CASE dynamic: M=?37 N=?67 FACTOR=6364136223846793005
// CASE power_of_two: M=?37 N=?67 FACTOR=4611686018427387904
// CASE i32: M=?37 N=?67 T=i32 FACTOR=1664525077
// LET h: cast((np.arange(M)[:, None] * N + np.arange(N) + M) * int(FACTOR) * N, T)
// EXPECT: h
// EXPECT: (h < 0) + np.fmod(h, 7) + h // 4 + (unsigned(h, T) % 1009).astype(int) + np.maximum(h, 0)
func.func @main(%like: tensor<$Mx$Nxi8>) -> (tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %like, %c0 : tensor<$Mx$Nxi8>
  %columns = tensor.dim %like, %c1 : tensor<$Mx$Nxi8>
  %n = arith.index_cast %columns : index to $T
  %factor = arith.constant $FACTOR : $T
  %zero = arith.constant 0 : $T
  %four = arith.constant 4 : $T
  %seven = arith.constant 7 : $T
  %prime = arith.constant 1009 : $T
  %hashes_empty = tensor.empty() : tensor<$Mx$Nx$T>
  %hashes, %parts = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      outs(%hashes_empty, %hashes_empty : tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>) {
  ^bb0(%out0: $T, %out1: $T):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %0 = affine.apply affine_map<(i, j)[m, n] -> (i * n + j + m)>(%i, %j)[%rows, %columns]
    %1 = arith.index_cast %0 : index to $T
    %2 = arith.muli %1, %factor : $T
    %h = arith.muli %2, %n : $T
    %3 = arith.cmpi slt, %h, %zero : $T
    %4 = arith.extui %3 : i1 to $T
    %5 = arith.remsi %h, %seven : $T
    %6 = arith.floordivsi %h, %four : $T
    %7 = arith.remui %h, %prime : $T
    %8 = arith.maxsi %h, %zero : $T
    %9 = arith.addi %4, %5 : $T
    %10 = arith.addi %9, %6 : $T
    %11 = arith.addi %10, %7 : $T
    %12 = arith.addi %11, %8 : $T
    linalg.yield %h, %12 : $T, $T
  } -> (tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>)
  return %hashes, %parts : tensor<$Mx$Nx$T>, tensor<$Mx$Nx$T>
}
