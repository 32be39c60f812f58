// `x[x > 0]`, padded: a scan of a mask gives the positions of a scatter. The others go to a spare end.
//
// CASE odd: N=523
// EXPECT: np.pad(x[x > 0], (0, N - (x > 0).sum()))
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i64
  %spare = arith.constant $N : i64
  %start = tensor.splat %none : tensor<i64>
  %counts_empty = tensor.empty() : tensor<$Nxi64>
  %counts = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x : tensor<$Nxf32>)
      outs(%counts_empty : tensor<$Nxi64>) {
  ^bb0(%in: f32, %out: i64):
    %0 = arith.cmpf ogt, %in, %zero : f32
    %1 = arith.extui %0 : i1 to i64
    linalg.yield %1 : i64
  } -> tensor<$Nxi64>
  %before, %last = tm_tensor.scan dimension(0) inclusive(false)
      ins(%counts : tensor<$Nxi64>)
      outs(%counts, %start : tensor<$Nxi64>, tensor<i64>) {
  ^bb0(%so_far: i64, %in: i64):
    %0 = arith.addi %so_far, %in : i64
    tm_tensor.yield %0 : i64
  } -> tensor<$Nxi64>, tensor<i64>
  %ids_empty = tensor.empty() : tensor<$Nx1xi64>
  %ids = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%counts, %before : tensor<$Nxi64>, tensor<$Nxi64>)
      outs(%ids_empty : tensor<$Nx1xi64>) {
  ^bb0(%count: i64, %place: i64, %out: i64):
    %0 = arith.cmpi eq, %count, %none : i64
    %1 = arith.select %0, %spare, %place : i64
    linalg.yield %1 : i64
  } -> tensor<$Nx1xi64>
  %room_empty = tensor.empty() : tensor<${N + 1}xf32>
  %room = linalg.fill ins(%zero : f32) outs(%room_empty : tensor<${N + 1}xf32>) -> tensor<${N + 1}xf32>
  %packed = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
      ins(%x, %ids : tensor<$Nxf32>, tensor<$Nx1xi64>)
      outs(%room : tensor<${N + 1}xf32>) {
  ^bb0(%update: f32, %old: f32):
    tm_tensor.yield %update : f32
  } -> tensor<${N + 1}xf32>
  %r = tensor.extract_slice %packed[0] [$N] [1] : tensor<${N + 1}xf32> to tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}
