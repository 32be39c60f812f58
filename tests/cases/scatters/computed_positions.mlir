// Positions `(i OP C) * step`, cut to the type I. Only some are distinct, though all come from an iota.
//
// CASE shifted: OP=addi C=7 I=i32 STEP=1 AT=i+7
// CASE halved: OP=divui C=2 AT=i//2
// CASE remainder: OP=remui C=7 AT=i%7
// CASE clamped: OP=minsi C=100 AT=np.minimum(i,100)
// CASE cut: I=i8 AT=(i+7)%256
// CASE wrapped: OP=muli C=4611686018427387904 I=i64 STEP=4 AT=i*0
// LET i: np.arange(301)
// EXPECT: scattered(x, eval(AT)[:, None], values, np.add)
// ONLY: (?!vulkan)
func.func @main(%x: tensor<311xi32>, %values: tensor<301xi32>) -> tensor<311xi32> {
  %c = arith.constant $C : i64
  %step = arith.constant $STEP : i64
  %ids_empty = tensor.empty() : tensor<301x1xindex>
  %ids = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      outs(%ids_empty : tensor<301x1xindex>) {
  ^bb0(%out: index):
    %i = linalg.index 0 : index
    %0 = arith.index_cast %i : index to i64
    %1 = arith.$OP %0, %c : i64
    %2 = arith.muli %1, %step : i64
    %3 = arith.index_cast %2 : i64 to index
    %4 = arith.index_cast %3 : index to $I
    %5 = arith.index_castui %4 : $I to index
    linalg.yield %5 : index
  } -> tensor<301x1xindex>
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
      ins(%values, %ids : tensor<301xi32>, tensor<301x1xindex>)
      outs(%x : tensor<311xi32>) {
  ^bb0(%update: i32, %old: i32):
    %0 = arith.addi %update, %old : i32
    tm_tensor.yield %0 : i32
  } -> tensor<311xi32>
  return %r : tensor<311xi32>
}
