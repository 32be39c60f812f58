// Largest value and its index in each row; the lowest index wins a tie. All values are
// negative, with about five ties for each maximum.
//
// CASE full: M=37 N=50257
// CASE odd: M=7 N=1009
// CASE long: M=3
// INPUT x: whole(-min(N // 5, 10000), 0)
// EXPECT: x.max(1)
// EXPECT: x.argmax(1)
// KERNELS: 2
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mxf32>, tensor<$Mxi32>) {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %value_init_e = tensor.empty() : tensor<$Mxf32>
  %value_init = linalg.fill ins(%neg_inf : f32) outs(%value_init_e : tensor<$Mxf32>) -> tensor<$Mxf32>
  %index_init_e = tensor.empty() : tensor<$Mxi32>
  %index_init = linalg.fill ins(%zero : i32) outs(%index_init_e : tensor<$Mxi32>) -> tensor<$Mxi32>
  %r:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%value_init, %index_init : tensor<$Mxf32>, tensor<$Mxi32>) {
  ^bb0(%in: f32, %out0: f32, %out1: i32):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i32
    %2 = arith.cmpf ogt, %in, %out0 : f32
    %3 = arith.cmpf oeq, %in, %out0 : f32
    %4 = arith.cmpi slt, %1, %out1 : i32
    %5 = arith.andi %3, %4 : i1
    %6 = arith.ori %2, %5 : i1
    %7 = arith.select %2, %in, %out0 : f32
    %8 = arith.select %6, %1, %out1 : i32
    linalg.yield %7, %8 : f32, i32
  } -> (tensor<$Mxf32>, tensor<$Mxi32>)
  return %r#0, %r#1 : tensor<$Mxf32>, tensor<$Mxi32>
}
