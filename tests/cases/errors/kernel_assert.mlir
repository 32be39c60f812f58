// A framework's own check of an index, which one element fails. The message is that of the
// second check.
//
// CASE odd: V=31 S=301
// INPUT ids: placed(whole(0, V), 257, V)
// FAILS: index must be smaller than dim size
#map = affine_map<(d0) -> (d0)>
func.func @main(%table: tensor<$Vxf32>, %ids: tensor<$Sxi64>) -> tensor<$Sxf32> {
  %zero = arith.constant 0 : i64
  %cv = arith.constant $V : i64
  %r_empty = tensor.empty() : tensor<$Sxf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%ids : tensor<$Sxi64>)
      outs(%r_empty : tensor<$Sxf32>) {
  ^bb0(%in: i64, %out: f32):
    %0 = arith.cmpi sge, %in, %zero : i64
    cf.assert %0, "index must be larger or equal to 0"
    %1 = arith.cmpi slt, %in, %cv : i64
    cf.assert %1, "index must be smaller than dim size" // fails here
    %2 = arith.index_cast %in : i64 to index
    %3 = tensor.extract %table[%2] : tensor<$Vxf32>
    linalg.yield %3 : f32
  } -> tensor<$Sxf32>
  return %r : tensor<$Sxf32>
}
