// A reduction whose result is laid out in another order, and one that keeps a middle axis of
// size 1.
//
// CASE odd: A=13 B=35 C=67
// INPUT x: whole(-100, 101)
// EXPECT: x.sum(2).T
// EXPECT: x.sum(1, keepdims=True)
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d0)>
#map2 = affine_map<(d0, d1, d2) -> (d0, 0, d2)>
func.func @main(%x: tensor<$Ax$Bx$Cxf32>) -> (tensor<$Bx$Axf32>, tensor<$Ax1x$Cxf32>) {
  %zero = arith.constant 0.0 : f32
  %swapped_empty = tensor.empty() : tensor<$Bx$Axf32>
  %swapped_init = linalg.fill ins(%zero : f32) outs(%swapped_empty : tensor<$Bx$Axf32>) -> tensor<$Bx$Axf32>
  %swapped = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%swapped_init : tensor<$Bx$Axf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Axf32>
  %kept_empty = tensor.empty() : tensor<$Ax1x$Cxf32>
  %kept_init = linalg.fill ins(%zero : f32) outs(%kept_empty : tensor<$Ax1x$Cxf32>) -> tensor<$Ax1x$Cxf32>
  %kept = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%kept_init : tensor<$Ax1x$Cxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Ax1x$Cxf32>
  return %swapped, %kept : tensor<$Bx$Axf32>, tensor<$Ax1x$Cxf32>
}
