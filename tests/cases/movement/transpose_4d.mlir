// Changes of image layout, one by a permuted output map as older torch-mlir writes it.
//
// CASE odd: B=2 C=35 H=7 W=9
// CASE rgb: C=3 H=16 W=24
// EXPECT: x.transpose(0, 2, 3, 1)
// EXPECT: x.transpose(3, 1, 0, 2)
func.func @main(%x: tensor<$Bx$Cx$Hx$Wxf32>) -> (tensor<$Bx$Hx$Wx$Cxf32>, tensor<$Wx$Cx$Bx$Hxf32>) {
  %nhwc_empty = tensor.empty() : tensor<$Bx$Hx$Wx$Cxf32>
  %nhwc = linalg.transpose ins(%x : tensor<$Bx$Cx$Hx$Wxf32>)
      outs(%nhwc_empty : tensor<$Bx$Hx$Wx$Cxf32>) permutation = [0, 2, 3, 1]
  %empty = tensor.empty() : tensor<$Wx$Cx$Bx$Hxf32>
  %scrambled = linalg.generic {indexing_maps = [affine_map<(n, c, h, w) -> (n, c, h, w)>, affine_map<(n, c, h, w) -> (w, c, n, h)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%x : tensor<$Bx$Cx$Hx$Wxf32>) outs(%empty : tensor<$Wx$Cx$Bx$Hxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Wx$Cx$Bx$Hxf32>
  %r = tensor.cast %scrambled : tensor<$Wx$Cx$Bx$Hxf32> to tensor<$Wx$Cx$Bx$Hxf32>
  return %nhwc, %r : tensor<$Bx$Hx$Wx$Cxf32>, tensor<$Wx$Cx$Bx$Hxf32>
}
