// Resampling, and a shuffle, by maps whose products pass 32 bits though every position is small.
//
// CASE odd: N=100003 UP=48001 DOWN=44100
// CASE dynamic: N=?1031 UP=8589934609 DOWN=8589934583
// LET i: np.arange(N)
// EXPECT: x[i * DOWN // UP] + x[-(-i * DOWN // UP)] + x[(i * 2654435761 - UP) % 1021]
func.func @main(%x: tensor<$Nxi32>) -> tensor<$Nxi32> {
  %r_empty = tensor.empty() : tensor<$Nxi32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> ((i * $DOWN) floordiv $UP)>, affine_map<(i) -> ((i * $DOWN) ceildiv $UP)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x, %x : tensor<$Nxi32>, tensor<$Nxi32>)
      outs(%r_empty : tensor<$Nxi32>) {
  ^bb0(%before: i32, %after: i32, %out: i32):
    %i = linalg.index 0 : index
    %j = affine.apply affine_map<(i) -> ((i * 2654435761 - $UP) mod 1021)>(%i)
    %0 = tensor.extract %x[%j] : tensor<$Nxi32>
    %1 = arith.addi %before, %after : i32
    %2 = arith.addi %0, %1 : i32
    linalg.yield %2 : i32
  } -> tensor<$Nxi32>
  return %r : tensor<$Nxi32>
}
