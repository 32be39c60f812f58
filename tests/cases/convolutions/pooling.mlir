// Average pooling, and unsigned and signed extremes of bytes, channels last.
//
// CASE odd: B=2 C=7 H=10 W=12
// CASE aligned: C=16
// EXPECT: windows(x, (1, 2), (2, 2), 2).mean((4, 5))
// EXPECT: windows(q & 255, (1, 2), (2, 2), 1, 2).max((4, 5))
// EXPECT: windows(q, (1, 2), (2, 2)).min((4, 5))
// TOLERANCE: 1e-6
// KERNELS: 3
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
func.func @main(%x: tensor<$Bx$Hx$Wx$Cxf32>, %q: tensor<$Bx$Hx$Wx$Cxi8>) -> (tensor<$Bx${H // 2}x${W // 2}x$Cxf32>, tensor<$Bx${H - 2}x${W - 2}x$Cxi8>, tensor<$Bx${H - 1}x${W - 1}x$Cxi8>) {
  %zero = arith.constant 0.0 : f32
  %c4 = arith.constant 4.0 : f32
  %zero_i8 = arith.constant 0 : i8
  %c127 = arith.constant 127 : i8
  %window = tensor.empty() : tensor<2x2xf32>
  %sum_empty = tensor.empty() : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>) -> tensor<$Bx${H // 2}x${W // 2}x$Cxf32>
  %sum = linalg.pooling_nhwc_sum {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %window : tensor<$Bx$Hx$Wx$Cxf32>, tensor<2x2xf32>)
      outs(%sum_init : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>) -> tensor<$Bx${H // 2}x${W // 2}x$Cxf32>
  %mean = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sum : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>)
      outs(%sum_empty : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.divf %in, %c4 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx${H // 2}x${W // 2}x$Cxf32>
  %largest_empty = tensor.empty() : tensor<$Bx${H - 2}x${W - 2}x$Cxi8>
  %largest_init = linalg.fill ins(%zero_i8 : i8) outs(%largest_empty : tensor<$Bx${H - 2}x${W - 2}x$Cxi8>) -> tensor<$Bx${H - 2}x${W - 2}x$Cxi8>
  %largest = linalg.pooling_nhwc_max_unsigned {dilations = dense<2> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%q, %window : tensor<$Bx$Hx$Wx$Cxi8>, tensor<2x2xf32>)
      outs(%largest_init : tensor<$Bx${H - 2}x${W - 2}x$Cxi8>) -> tensor<$Bx${H - 2}x${W - 2}x$Cxi8>
  %least_empty = tensor.empty() : tensor<$Bx${H - 1}x${W - 1}x$Cxi8>
  %least_init = linalg.fill ins(%c127 : i8) outs(%least_empty : tensor<$Bx${H - 1}x${W - 1}x$Cxi8>) -> tensor<$Bx${H - 1}x${W - 1}x$Cxi8>
  %least = linalg.pooling_nhwc_min {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%q, %window : tensor<$Bx$Hx$Wx$Cxi8>, tensor<2x2xf32>)
      outs(%least_init : tensor<$Bx${H - 1}x${W - 1}x$Cxi8>) -> tensor<$Bx${H - 1}x${W - 1}x$Cxi8>
  return %mean, %largest, %least : tensor<$Bx${H // 2}x${W // 2}x$Cxf32>, tensor<$Bx${H - 2}x${W - 2}x$Cxi8>, tensor<$Bx${H - 1}x${W - 1}x$Cxi8>
}
