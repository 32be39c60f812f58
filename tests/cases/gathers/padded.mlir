// Padding around a checked gather: fusion must not read indices that do not exist.
//
// CASE odd: V=31 S=45
// INPUT ids: whole(1, V + 1)
// EXPECT: np.pad(table[ids - 1], 9)
#map = affine_map<(d0) -> (d0)>
func.func @main(%table: tensor<$Vxf32>, %ids: tensor<$Sxi64>) -> tensor<${S + 18}xf32> {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %zero_f32 = arith.constant 0.0 : f32
  %picked_empty = tensor.empty() : tensor<$Sxf32>
  %picked = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%ids : tensor<$Sxi64>)
      outs(%picked_empty : tensor<$Sxf32>) {
  ^bb0(%in: i64, %out: f32):
    %0 = arith.cmpi sgt, %in, %zero : i64
    cf.assert %0, "ids count from 1"
    %1 = arith.subi %in, %one : i64
    %2 = arith.index_cast %1 : i64 to index
    %3 = tensor.extract %table[%2] : tensor<$Vxf32>
    linalg.yield %3 : f32
  } -> tensor<$Sxf32>
  %r = tensor.pad %picked low[9] high[9] {
  ^bb0(%i0: index):
    tensor.yield %zero_f32 : f32
  } : tensor<$Sxf32> to tensor<${S + 18}xf32>
  return %r : tensor<${S + 18}xf32>
}
