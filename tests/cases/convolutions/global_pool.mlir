// A pooling window as large as the image, then a classifier.
//
// CASE odd: B=2 C=37 N=11
// EXPECT: x.mean((2, 3)) @ w
// TOLERANCE: 2e-5
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<$Bx$Cx7x7xf32>, %w: tensor<$Cx$Nxf32>) -> tensor<$Bx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %c49 = arith.constant 49.0 : f32
  %window = tensor.empty() : tensor<7x7xf32>
  %sum_empty = tensor.empty() : tensor<$Bx$Cx1x1xf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<$Bx$Cx1x1xf32>) -> tensor<$Bx$Cx1x1xf32>
  %sum = linalg.pooling_nchw_sum {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%x, %window : tensor<$Bx$Cx7x7xf32>, tensor<7x7xf32>)
      outs(%sum_init : tensor<$Bx$Cx1x1xf32>) -> tensor<$Bx$Cx1x1xf32>
  %mean = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sum : tensor<$Bx$Cx1x1xf32>)
      outs(%sum_empty : tensor<$Bx$Cx1x1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %c49 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Cx1x1xf32>
  %flat = tensor.collapse_shape %mean [[0], [1, 2, 3]] : tensor<$Bx$Cx1x1xf32> into tensor<$Bx$Cxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Bx$Nxf32>) -> tensor<$Bx$Nxf32>
  %r = linalg.matmul
      ins(%flat, %w : tensor<$Bx$Cxf32>, tensor<$Cx$Nxf32>)
      outs(%r_init : tensor<$Bx$Nxf32>) -> tensor<$Bx$Nxf32>
  return %r : tensor<$Bx$Nxf32>
}
