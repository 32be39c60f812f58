// A loss reads at every label, and drops what it read where the label says to ignore the sample.
// The value goes through a second read and some arithmetic on its way to either arm of a select.
//
// CASE odd: M=211 N=13
// CASE dynamic_no_classes: M=?5 N=?0
// INPUT logs: whole(-9, 0)
// INPUT weights: whole(1, 5)
// INPUT labels: sprinkle(whole(0, N), 0.3, -100, -2**40) if N else -100
// LET terms: np.array([logs[i, j] * weights[j] if j >= 0 else 0 for i, j in enumerate(labels)])
// EXPECT: terms
// EXPECT: sum(weights[labels[labels >= 0]])
func.func @main(%logs: tensor<$Mx$Nxf32>, %weights: tensor<$Nxf32>, %labels: tensor<$Mxi64>) -> (tensor<$Mxf32>, tensor<f32>) {
  %first = arith.constant 0 : i64
  %zero = arith.constant 0.0 : f32
  %terms_empty = tensor.empty() : tensor<$Mxf32>
  %terms = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%labels : tensor<$Mxi64>)
      outs(%terms_empty : tensor<$Mxf32>) {
  ^bb0(%label: i64, %out: f32):
    %i = linalg.index 0 : index
    %j = arith.index_cast %label : i64 to index
    %0 = tensor.extract %logs[%i, %j] : tensor<$Mx$Nxf32>
    %1 = tensor.extract %weights[%j] : tensor<$Nxf32>
    %2 = arith.mulf %0, %1 : f32
    %3 = arith.cmpi slt, %label, %first : i64
    %4 = arith.select %3, %zero, %2 : f32
    linalg.yield %4 : f32
  } -> tensor<$Mxf32>
  %total_empty = tensor.empty() : tensor<f32>
  %total_init = linalg.fill ins(%zero : f32) outs(%total_empty : tensor<f32>) -> tensor<f32>
  %total = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]}
      ins(%labels : tensor<$Mxi64>)
      outs(%total_init : tensor<f32>) {
  ^bb0(%label: i64, %sum: f32):
    %j = arith.index_cast %label : i64 to index
    %0 = tensor.extract %weights[%j] : tensor<$Nxf32>
    %1 = arith.addf %sum, %0 : f32
    %2 = arith.cmpi sge, %label, %first : i64
    %3 = arith.select %2, %1, %sum : f32
    linalg.yield %3 : f32
  } -> tensor<f32>
  return %terms, %total : tensor<$Mxf32>, tensor<f32>
}
