// A comparison that is not strict lets the last of a tie win.
//
// CASE odd: M=13 N=1031
// INPUT x: whole(-30, 0)
// EXPECT: N - 1 - x[:, ::-1].argmax(1)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mxi32> {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %value_empty = tensor.empty() : tensor<$Mxf32>
  %value_init = linalg.fill ins(%neg_inf : f32) outs(%value_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %index_empty = tensor.empty() : tensor<$Mxi32>
  %index_init = linalg.fill ins(%zero : i32) outs(%index_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %value, %index = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%value_init, %index_init : tensor<$Mxf32>, tensor<$Mxi32>) {
  ^bb0(%in: f32, %out0: f32, %out1: i32):
    %0 = arith.cmpf oge, %in, %out0 : f32
    %1 = arith.select %0, %in, %out0 : f32
    %2 = linalg.index 1 : index
    %3 = arith.index_cast %2 : index to i32
    %4 = arith.select %0, %3, %out1 : i32
    linalg.yield %1, %4 : f32, i32
  } -> (tensor<$Mxf32>, tensor<$Mxi32>)
  return %index : tensor<$Mxi32>
}
