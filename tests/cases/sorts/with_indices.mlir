// torch.sort along a middle axis, which is contiguous if B is 1. Ties keep their order, the two
// zeros tie, and NaN is the greatest.
//
// CASE block: A=3 N=523 B=1 T=f32 IS=ole
// CASE no_elements: N=0
// CASE one_element: N=1
// CASE thread: A=301 N=3 IS=olt
// CASE subgroup: A=37 N=33 IS=ogt
// CASE whole_tile: A=2 N=2048 IS=oge
// CASE one_merge: A=2 N=2049 IS=oge
// CASE two_merges: A=1 N=10007 IS=ult
// CASE columns: A=2 N=37 B=19
// CASE merged_columns: A=1 N=2053 B=3
// CASE dynamic_merges: A=?2 N=?4099
// CASE dynamic_short_rows: A=?17011 N=?2
// CASE f64: A=1 N=2053 T=f64
// INPUT x: sprinkle(whole(-N, N + 1) // 4, 0.2, nan, -nan, inf, -inf, 0.0, -0.0)
// LET order: ranking(x, 1, descending='g' in IS)
// EXPECT: np.take_along_axis(x, order, 1)
// EXPECT: order
// KERNELS block: 1
// SCHEDULE block: sort
// SCHEDULE whole_tile: (?s)\A(?!.*scatter).*sort
// SCHEDULE one_merge: (?s)sort.*scatter
// ONLY whole_tile: (?!vulkan)
// ONLY two_merges: (?!vulkan)
func.func @main(%x: tensor<$Ax$Nx$Bx$T>) -> (tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Nx$Bxi64>) {
  %iota_empty = tensor.empty() : tensor<$Ax$Nx$Bxi64>
  %iota = linalg.generic {
      indexing_maps = [affine_map<(a, n, b) -> (a, n, b)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%iota_empty : tensor<$Ax$Nx$Bxi64>) {
  ^bb0(%out: i64):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i64
    linalg.yield %1 : i64
  } -> tensor<$Ax$Nx$Bxi64>
  %values, %indices = tm_tensor.sort dimension(1)
      outs(%x, %iota : tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Nx$Bxi64>) {
  ^bb0(%a: $T, %b: $T, %i: i64, %j: i64):
    %0 = arith.cmpf $IS, %a, %b : $T
    tm_tensor.yield %0 : i1
  } -> tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Nx$Bxi64>
  return %values, %indices : tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Nx$Bxi64>
}
