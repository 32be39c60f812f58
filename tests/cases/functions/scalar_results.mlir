// Scalars as results: an element, arithmetic on a reduction, a size, an argument and a
// constant.
//
// CASE dynamic: N=?131
// INPUT x: whole(-100, 101)
// EXPECT: x[3]
// EXPECT: x.sum() * 2
// EXPECT: N
// EXPECT: s
// EXPECT: True
func.func @main(%x: tensor<$Nxf32>, %s: i16) -> (f32, f32, i64, i16, i1) {
  %zero = arith.constant 0.0 : f32
  %c3 = arith.constant 3 : index
  %yes = arith.constant true
  %element = tensor.extract %x[%c3] : tensor<$Nxf32>
  %sum_empty = tensor.empty() : tensor<f32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<f32>) -> tensor<f32>
  %sum = linalg.reduce ins(%x : tensor<$Nxf32>) outs(%sum_init : tensor<f32>) dimensions = [0]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %total = tensor.extract %sum[] : tensor<f32>
  %doubled = arith.addf %total, %total : f32
  %size = arith.index_cast %N : index to i64
  return %element, %doubled, %size, %s, %yes : f32, f32, i64, i16, i1
}
