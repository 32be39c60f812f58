// jnp.argmin down the columns, as StableHLO lowers it.
//
// CASE odd: M=1031 N=19
// INPUT x: whole(1, 50)
// EXPECT: x.min(0)
// EXPECT: x.argmin(0)
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Nxf32>, tensor<$Nxi32>) {
  %inf = arith.constant 0x7F800000 : f32
  %zero = arith.constant 0 : i32
  %iota_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %iota = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]}
      outs(%iota_empty : tensor<$Mx$Nxi32>) {
  ^bb0(%out: i32):
    %0 = linalg.index 0 : index
    %1 = arith.index_cast %0 : index to i32
    linalg.yield %1 : i32
  } -> tensor<$Mx$Nxi32>
  %value_empty = tensor.empty() : tensor<$Nxf32>
  %value_init = linalg.fill ins(%inf : f32) outs(%value_empty : tensor<$Nxf32>) -> tensor<$Nxf32>
  %index_empty = tensor.empty() : tensor<$Nxi32>
  %index_init = linalg.fill ins(%zero : i32) outs(%index_empty : tensor<$Nxi32>) -> tensor<$Nxi32>
  %value, %index = linalg.reduce ins(%x, %iota : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>) outs(%value_init, %index_init : tensor<$Nxf32>, tensor<$Nxi32>) dimensions = [0]
    (%in0: f32, %in1: i32, %out0: f32, %out1: i32) {
      %0 = arith.cmpf olt, %out0, %in0 : f32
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
  return %value, %index : tensor<$Nxf32>, tensor<$Nxi32>
}
