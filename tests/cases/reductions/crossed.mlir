// Row sums of a square matrix broadcast along the other axis, so a row needs every other row's
// sum.
//
// CASE odd: N=67
// INPUT x: whole(-100, 101)
// EXPECT: x - x.sum(1)
// EXPECT: x.T - x.sum(1, keepdims=True)
// EXPECT: x - x.sum(1).max()
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d1, d0)>
#map3 = affine_map<(d0, d1) -> (d0)>
#map4 = affine_map<(d0, d1) -> ()>
func.func @main(%x: tensor<$Nx$Nxf32>) -> (tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %neg_inf = arith.constant 0xFF800000 : f32
  %sum_empty = tensor.empty() : tensor<$Nxf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<$Nxf32>) -> tensor<$Nxf32>
  %sum = linalg.reduce ins(%x : tensor<$Nx$Nxf32>) outs(%sum_init : tensor<$Nxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %across_empty = tensor.empty() : tensor<$Nx$Nxf32>
  %across = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum : tensor<$Nx$Nxf32>, tensor<$Nxf32>)
      outs(%across_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nx$Nxf32>
  %transposed = linalg.generic {indexing_maps = [#map2, #map3, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum : tensor<$Nx$Nxf32>, tensor<$Nxf32>)
      outs(%across_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nx$Nxf32>
  %max_empty = tensor.empty() : tensor<f32>
  %max_init = linalg.fill ins(%neg_inf : f32) outs(%max_empty : tensor<f32>) -> tensor<f32>
  %max = linalg.reduce ins(%sum : tensor<$Nxf32>) outs(%max_init : tensor<f32>) dimensions = [0]
    (%in: f32, %out: f32) {
      %0 = arith.maximumf %in, %out : f32
      linalg.yield %0 : f32
    }
  %global = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %max : tensor<$Nx$Nxf32>, tensor<f32>)
      outs(%across_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nx$Nxf32>
  return %across, %transposed, %global : tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>, tensor<$Nx$Nxf32>
}
