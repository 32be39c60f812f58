// The size checks and the broadcast of a dynamic size of 1 that torch-mlir writes.
//
// CASE equal: M=?7 N=?33 K=?33
// CASE broadcast: K=?1
// EXPECT: x + y
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Kxf32>) -> tensor<$Mx$Nxf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_one = arith.cmpi eq, %K, %c1 : index
  %is_equal = arith.cmpi eq, %K, %N : index
  %fits = arith.ori %is_one, %is_equal : i1
  cf.assert %fits, "only broadcasting singleton dimensions supported"
  %wide_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %wide = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]}
      outs(%wide_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%out: f32):
    %0 = linalg.index 1 : index
    %1 = arith.select %is_one, %c0, %0 : index
    %2 = tensor.extract %y[%1] : tensor<$Kxf32>
    linalg.yield %2 : f32
  } -> tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %wide : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%wide_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
