// A seed that is mixed from sizes alone, by factors that are each small, wraps as any integer does.
//
// CASE static: N=1031 FACTOR=1000003
// CASE dynamic: N=?1031
// LET h: fold(lambda h, _: (h * FACTOR + N) * N, range(3), np.int64(N))
// EXPECT: x + np.fmod(h, 1009) + (h < 0)
func.func @main(%x: tensor<$Nxi64>) -> tensor<$Nxi64> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %factor = arith.constant $FACTOR : i64
  %prime = arith.constant 1009 : i64
  %size = tensor.dim %x, %c0 : tensor<$Nxi64>
  %n = arith.index_cast %size : index to i64
  %0 = arith.muli %n, %factor : i64
  %1 = arith.addi %0, %n : i64
  %2 = arith.muli %1, %n : i64
  %3 = arith.muli %2, %factor : i64
  %4 = arith.addi %3, %n : i64
  %5 = arith.muli %4, %n : i64
  %6 = arith.muli %5, %factor : i64
  %7 = arith.addi %6, %n : i64
  %h = arith.muli %7, %n : i64
  %8 = arith.remsi %h, %prime : i64
  %9 = arith.cmpi slt, %h, %zero : i64
  %10 = arith.extui %9 : i1 to i64
  %seed = arith.addi %8, %10 : i64
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x : tensor<$Nxi64>)
      outs(%x : tensor<$Nxi64>) {
  ^bb0(%in: i64, %out: i64):
    %sum = arith.addi %in, %seed : i64
    linalg.yield %sum : i64
  } -> tensor<$Nxi64>
  return %r : tensor<$Nxi64>
}
