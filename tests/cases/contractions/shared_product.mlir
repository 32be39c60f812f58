// A matrix times itself, returned, added to its own transpose, and summed by rows.
//
// CASE odd: N=45
// LET p: a @ a
// EXPECT: p
// EXPECT: p + p.T
// EXPECT: p.sum(1)
// TOLERANCE: 2e-5
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1, d0)>
func.func @main(%a: tensor<$Nx$Nxf32>) -> (tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>, tensor<$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %p_empty = tensor.empty() : tensor<$Nx$Nxf32>
  %p_init = linalg.fill ins(%zero : f32) outs(%p_empty : tensor<$Nx$Nxf32>) -> tensor<$Nx$Nxf32>
  %p = linalg.matmul
      ins(%a, %a : tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>)
      outs(%p_init : tensor<$Nx$Nxf32>) -> tensor<$Nx$Nxf32>
  %symmetric = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%p, %p : tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>)
      outs(%p_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nx$Nxf32>
  %rows_empty = tensor.empty() : tensor<$Nxf32>
  %rows_init = linalg.fill ins(%zero : f32) outs(%rows_empty : tensor<$Nxf32>) -> tensor<$Nxf32>
  %rows = linalg.reduce ins(%p : tensor<$Nx$Nxf32>) outs(%rows_init : tensor<$Nxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %p, %symmetric, %rows : tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>, tensor<$Nxf32>
}
