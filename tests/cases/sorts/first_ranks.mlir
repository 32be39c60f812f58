// torch.topk, as torch-mlir spells it: a sort and slices. The indices may be read from a later rank.
//
// CASE vocabulary: M=1 N=128000 K=50 FROM=0
// CASE experts: M=131 N=8 K=2
// CASE most_kept: M=2 N=5003 K=1024
// CASE too_many: M=1 N=5003 K=1025
// CASE later_ranks: M=3 N=4099 K=5 FROM=61
// CASE dynamic: M=?3 N=?5003 K=7
// INPUT x: sprinkle(whole(-N, 0) // 4, 3 / N, nan, inf, -inf)
// LET order: ranking(x, 1, descending=True)
// EXPECT: np.take_along_axis(x, order[:, :K], 1)
// EXPECT: order[:, FROM:FROM + K]
// KERNELS vocabulary: 3
// SCHEDULE vocabulary: (?s)\A(?!.*scatter).*keeping the first 64
// SCHEDULE most_kept: (?s)\A(?!.*scatter).*keeping the first 1024
// SCHEDULE dynamic: (?s)\A(?!.*scatter).*keeping the first 8
// ONLY later_ranks: (?!vulkan)
// ONLY too_many: (?!vulkan)
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Kxf32>, tensor<$Mx$Kxi64>) {
  %iota_empty = tensor.empty() : tensor<$Mx$Nxi64>
  %iota = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      outs(%iota_empty : tensor<$Mx$Nxi64>) {
  ^bb0(%out: i64):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i64
    linalg.yield %1 : i64
  } -> tensor<$Mx$Nxi64>
  %values, %indices = tm_tensor.sort dimension(1)
      outs(%x, %iota : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi64>) {
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %0 = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %0 : i1
  } -> tensor<$Mx$Nxf32>, tensor<$Mx$Nxi64>
  %best = tensor.extract_slice %values[0, 0] [$M, $K] [1, 1] : tensor<$Mx$Nxf32> to tensor<$Mx$Kxf32>
  %where = tensor.extract_slice %indices[0, $FROM] [$M, $K] [1, 1] : tensor<$Mx$Nxi64> to tensor<$Mx$Kxi64>
  return %best, %where : tensor<$Mx$Kxf32>, tensor<$Mx$Kxi64>
}
