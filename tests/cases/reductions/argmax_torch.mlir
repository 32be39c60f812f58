// torch.max(dim) as torch-mlir writes it: no index is compared, so order alone makes the first
// of a tie win.
//
// CASE odd: M=13 N=1031
// CASE long: M=2 N=40009
// CASE narrow: M=301 N=5
// CASE dynamic: M=?7 N=?259
// INPUT x: whole(-30, 0)
// EXPECT: x.max(1)
// EXPECT: x.argmax(1)
// KERNELS: 2
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mxf32>, tensor<$Mxi64>) {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i64
  %value_empty = tensor.empty() : tensor<$Mxf32>
  %value_init = linalg.fill ins(%neg_inf : f32) outs(%value_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %index_empty = tensor.empty() : tensor<$Mxi64>
  %index_init = linalg.fill ins(%zero : i64) outs(%index_empty : tensor<$Mxi64>) -> tensor<$Mxi64>
  %value, %index = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%value_init, %index_init : tensor<$Mxf32>, tensor<$Mxi64>) {
  ^bb0(%in: f32, %out0: f32, %out1: i64):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i64
    %2 = arith.maximumf %in, %out0 : f32
    %3 = arith.cmpf ogt, %in, %out0 : f32
    %4 = arith.select %3, %1, %out1 : i64
    linalg.yield %2, %4 : f32, i64
  } -> (tensor<$Mxf32>, tensor<$Mxi64>)
  return %value, %index : tensor<$Mxf32>, tensor<$Mxi64>
}
