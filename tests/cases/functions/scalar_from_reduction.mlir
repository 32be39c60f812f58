// A mean over a dynamic size: a scalar read from a reduction and divided outside any body,
// then used in one.
//
// CASE dynamic: N=?1031
// EXPECT: x - x.mean()
// TOLERANCE: 2e-6
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %sum_empty = tensor.empty() : tensor<f32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<f32>) -> tensor<f32>
  %sum = linalg.reduce ins(%x : tensor<$Nxf32>) outs(%sum_init : tensor<f32>) dimensions = [0]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %total = tensor.extract %sum[] : tensor<f32>
  %size = arith.index_cast %N : index to i64
  %count = arith.sitofp %size : i64 to f32
  %mean = arith.divf %total, %count : f32
  %r_empty = tensor.empty() : tensor<$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%x : tensor<$Nxf32>)
      outs(%r_empty : tensor<$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.subf %in, %mean : f32
    linalg.yield %0 : f32
  } -> tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}
