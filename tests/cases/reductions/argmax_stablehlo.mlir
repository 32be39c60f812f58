// jnp.argmax as StableHLO lowers it: a reduction of values and an iota, where the first NaN
// wins.
//
// CASE odd: M=29 N=1031
// CASE long: M=3 N=30011
// INPUT x: sprinkle(whole(-30, 0), 0.7 / N, nan)
// EXPECT: x.argmax(1)
// KERNELS: 2
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mxi32> {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %iota_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %iota = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]}
      outs(%iota_empty : tensor<$Mx$Nxi32>) {
  ^bb0(%out: i32):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i32
    linalg.yield %1 : i32
  } -> tensor<$Mx$Nxi32>
  %value_empty = tensor.empty() : tensor<$Mxf32>
  %value_init = linalg.fill ins(%neg_inf : f32) outs(%value_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %index_empty = tensor.empty() : tensor<$Mxi32>
  %index_init = linalg.fill ins(%zero : i32) outs(%index_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %value, %index = linalg.reduce ins(%x, %iota : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>) outs(%value_init, %index_init : tensor<$Mxf32>, tensor<$Mxi32>) dimensions = [1]
    (%in0: f32, %in1: i32, %out0: f32, %out1: i32) {
      %0 = arith.cmpf ogt, %out0, %in0 : f32
      %1 = arith.cmpf une, %out0, %out0 : f32
      %2 = arith.ori %0, %1 : i1
      %3 = arith.cmpf oeq, %out0, %in0 : f32
      %4 = arith.cmpi slt, %out1, %in1 : i32
      %5 = arith.andi %3, %4 : i1
      %6 = arith.ori %2, %5 : i1
      %7 = arith.select %2, %out0, %in0 : f32
      %8 = arith.select %6, %out1, %in1 : i32
      linalg.yield %7, %8 : f32, i32
    }
  return %index : tensor<$Mxi32>
}
