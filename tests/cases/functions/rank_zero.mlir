// Tensors of rank 0 throughout, reshaped to and from one element.
//
// EXPECT: (x * y).reshape(1, 1)
// EXPECT: x
#map = affine_map<() -> ()>
func.func @main(%x: tensor<f32>, %y: tensor<1xf32>) -> (tensor<1x1xf32>, tensor<f32>) {
  %scalar = tensor.collapse_shape %y [] : tensor<1xf32> into tensor<f32>
  %product_empty = tensor.empty() : tensor<f32>
  %product = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = []}
      ins(%x, %scalar : tensor<f32>, tensor<f32>)
      outs(%product_empty : tensor<f32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<f32>
  %r = tensor.expand_shape %product [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  return %r, %x : tensor<1x1xf32>, tensor<f32>
}
