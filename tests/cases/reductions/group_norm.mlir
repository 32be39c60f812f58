// Group normalisation of f16 with f32 statistics, between reshapes, with a weight for each
// channel.
//
// CASE odd: B=2 G=3 C=5 S=21
// CASE aligned: G=2 C=4 S=64
// LET groups: x.reshape(B, G, -1)
// EXPECT: (groups / np.sqrt((groups ** 2).sum(2, keepdims=True))).reshape(x.shape) * weight[:, None]
// TOLERANCE: epsilon("f16")
// KERNELS: 2
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d1)>
func.func @main(%x: tensor<$Bx${G * C}x$Sxf16>, %weight: tensor<${G * C}xf32>) -> tensor<$Bx${G * C}x$Sxf16> {
  %zero = arith.constant 0.0 : f32
  %wide_empty = tensor.empty() : tensor<$Bx${G * C}x$Sxf32>
  %wide = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x : tensor<$Bx${G * C}x$Sxf16>)
      outs(%wide_empty : tensor<$Bx${G * C}x$Sxf32>) {
  ^bb0(%in: f16, %out: f32):
    %0 = arith.extf %in : f16 to f32
    linalg.yield %0 : f32
  } -> tensor<$Bx${G * C}x$Sxf32>
  %groups = tensor.expand_shape %wide [[0], [1, 2], [3]] output_shape [$B, $G, $C, $S] : tensor<$Bx${G * C}x$Sxf32> into tensor<$Bx$Gx$Cx$Sxf32>
  %squares_empty = tensor.empty() : tensor<$Bx$Gxf32>
  %squares_init = linalg.fill ins(%zero : f32) outs(%squares_empty : tensor<$Bx$Gxf32>) -> tensor<$Bx$Gxf32>
  %squares = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
      ins(%groups : tensor<$Bx$Gx$Cx$Sxf32>)
      outs(%squares_init : tensor<$Bx$Gxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %in : f32
    %1 = arith.addf %0, %out : f32
    linalg.yield %1 : f32
  } -> tensor<$Bx$Gxf32>
  %normed_empty = tensor.empty() : tensor<$Bx$Gx$Cx$Sxf32>
  %normed = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%groups, %squares : tensor<$Bx$Gx$Cx$Sxf32>, tensor<$Bx$Gxf32>)
      outs(%normed_empty : tensor<$Bx$Gx$Cx$Sxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = math.sqrt %in1 : f32
    %1 = arith.divf %in0, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<$Bx$Gx$Cx$Sxf32>
  %channels = tensor.collapse_shape %normed [[0], [1, 2], [3]] : tensor<$Bx$Gx$Cx$Sxf32> into tensor<$Bx${G * C}x$Sxf32>
  %r_empty = tensor.empty() : tensor<$Bx${G * C}x$Sxf16>
  %r = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%channels, %weight : tensor<$Bx${G * C}x$Sxf32>, tensor<${G * C}xf32>)
      outs(%r_empty : tensor<$Bx${G * C}x$Sxf16>) {
  ^bb0(%in0: f32, %in1: f32, %out: f16):
    %0 = arith.mulf %in0, %in1 : f32
    %1 = arith.truncf %0 : f32 to f16
    linalg.yield %1 : f16
  } -> tensor<$Bx${G * C}x$Sxf16>
  return %r : tensor<$Bx${G * C}x$Sxf16>
}
