// In torch-mlir's form a NaN wins the value and freezes the index; a row of minus infinity
// keeps its starting index.
//
// CASE odd: M=40 N=301
// INPUT x: np.where(np.arange(M)[:, None] == 3, -inf, sprinkle(whole(-300, 0), 1 / N, nan))
// EXPECT: x.max(1)
// EXPECT: np.where(np.isnan(np.maximum.accumulate(x, 1)), -inf, x).argmax(1)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mxf32>, tensor<$Mxi64>) {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i64
  %value_empty = tensor.empty() : tensor<$Mxf32>
  %value_init = linalg.fill ins(%neg_inf : f32) outs(%value_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %index_empty = tensor.empty() : tensor<$Mxi64>
  %index_init = linalg.fill ins(%zero : i64) outs(%index_empty : tensor<$Mxi64>) -> tensor<$Mxi64>
  %value, %index = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%value_init, %index_init : tensor<$Mxf32>, tensor<$Mxi64>) {
  ^bb0(%in: f32, %out0: f32, %out1: i64):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i64
    %2 = arith.maximumf %in, %out0 : f32
    %3 = arith.cmpf ogt, %in, %out0 : f32
    %4 = arith.select %3, %1, %out1 : i64
    linalg.yield %2, %4 : f32, i64
  } -> (tensor<$Mxf32>, tensor<$Mxi64>)
  return %value, %index : tensor<$Mxf32>, tensor<$Mxi64>
}
