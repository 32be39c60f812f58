// `index_copy` into a key cache, as torch-mlir spells it: every element has all its coordinates.
// One position cannot collide with itself, so it needs no sort.
//
// CASE one_token: H=3 S=37 U=1 D=20
// CASE repeated_tokens: S=5 U=7
// INPUT positions: whole(0, S)
// EXPECT: scattered(cache.swapaxes(0, 1), positions[:, None], keys.swapaxes(0, 1)).swapaxes(0, 1)
// KERNELS one_token: 2
// SCHEDULE one_token: (?s)\A(?!.*sort).*scatter
// ONLY repeated_tokens: (?!vulkan)
func.func @main(%cache: tensor<$Hx$Sx$Dxf32>, %positions: tensor<$Uxi64>, %keys: tensor<$Hx$Ux$Dxf32>) -> tensor<$Hx$Sx$Dxf32> {
  %empty = tensor.empty() : tensor<$Hx$Ux$Dx1xi64>
  %heads, %tokens, %features = linalg.generic {
      indexing_maps = [affine_map<(h, u, d, z) -> (u)>, affine_map<(h, u, d, z) -> (h, u, d, z)>, affine_map<(h, u, d, z) -> (h, u, d, z)>, affine_map<(h, u, d, z) -> (h, u, d, z)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%positions : tensor<$Uxi64>)
      outs(%empty, %empty, %empty : tensor<$Hx$Ux$Dx1xi64>, tensor<$Hx$Ux$Dx1xi64>, tensor<$Hx$Ux$Dx1xi64>) {
  ^bb0(%position: i64, %out0: i64, %out1: i64, %out2: i64):
    %h = linalg.index 0 : index
    %d = linalg.index 2 : index
    %0 = arith.index_cast %h : index to i64
    %1 = arith.index_cast %d : index to i64
    linalg.yield %0, %position, %1 : i64, i64, i64
  } -> (tensor<$Hx$Ux$Dx1xi64>, tensor<$Hx$Ux$Dx1xi64>, tensor<$Hx$Ux$Dx1xi64>)
  %column0 = tensor.collapse_shape %heads [[0, 1, 2], [3]] : tensor<$Hx$Ux$Dx1xi64> into tensor<${H * U * D}x1xi64>
  %column1 = tensor.collapse_shape %tokens [[0, 1, 2], [3]] : tensor<$Hx$Ux$Dx1xi64> into tensor<${H * U * D}x1xi64>
  %column2 = tensor.collapse_shape %features [[0, 1, 2], [3]] : tensor<$Hx$Ux$Dx1xi64> into tensor<${H * U * D}x1xi64>
  %ids = tensor.concat dim(1) %column0, %column1, %column2 : (tensor<${H * U * D}x1xi64>, tensor<${H * U * D}x1xi64>, tensor<${H * U * D}x1xi64>) -> tensor<${H * U * D}x3xi64>
  %flat = tensor.collapse_shape %keys [[0, 1, 2]] : tensor<$Hx$Ux$Dxf32> into tensor<${H * U * D}xf32>
  %updates = tensor.expand_shape %flat [[0, 1, 2, 3]] output_shape [${H * U * D}, 1, 1, 1] : tensor<${H * U * D}xf32> into tensor<${H * U * D}x1x1x1xf32>
  %r = tm_tensor.scatter {dimension_map = array<i64: 0, 1, 2>} unique_indices(true)
      ins(%updates, %ids : tensor<${H * U * D}x1x1x1xf32>, tensor<${H * U * D}x3xi64>)
      outs(%cache : tensor<$Hx$Sx$Dxf32>) {
  ^bb0(%update: f32, %old: f32):
    tm_tensor.yield %update : f32
  } -> tensor<$Hx$Sx$Dxf32>
  return %r : tensor<$Hx$Sx$Dxf32>
}
