// Tensors of i1 as arguments, intermediates and results.
//
// CASE odd: M=11 N=97
// CASE aligned: M=8 N=256
// LET mask: (p & (x > 0)) | ~q
// EXPECT: mask
// EXPECT: np.where(mask, x, q)
// EXPECT: -p.astype(int)
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%p: tensor<$Mx$Nxi1>, %q: tensor<$Mx$Nxi1>, %x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxi1>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>) {
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %positive_empty = tensor.empty() : tensor<$Mx$Nxi1>
  %positive = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%positive_empty : tensor<$Mx$Nxi1>) {
  ^bb0(%in: f32, %out: i1):
    %0 = arith.cmpf ogt, %in, %zero : f32
    linalg.yield %0 : i1
  } -> tensor<$Mx$Nxi1>
  %mask = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%p, %q, %positive : tensor<$Mx$Nxi1>, tensor<$Mx$Nxi1>, tensor<$Mx$Nxi1>)
      outs(%positive_empty : tensor<$Mx$Nxi1>) {
  ^bb0(%in0: i1, %in1: i1, %in2: i1, %out: i1):
    %0 = arith.andi %in0, %in2 : i1
    %1 = arith.xori %in1, %true : i1
    %2 = arith.ori %0, %1 : i1
    linalg.yield %2 : i1
  } -> tensor<$Mx$Nxi1>
  %chosen_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %chosen = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%mask, %x, %q : tensor<$Mx$Nxi1>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi1>)
      outs(%chosen_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: i1, %in1: f32, %in2: i1, %out: f32):
    %0 = arith.uitofp %in2 : i1 to f32
    %1 = arith.select %in0, %in1, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Nxf32>
  %signed_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %signed = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%p : tensor<$Mx$Nxi1>)
      outs(%signed_empty : tensor<$Mx$Nxi32>) {
  ^bb0(%in: i1, %out: i32):
    %0 = arith.extsi %in : i1 to i32
    linalg.yield %0 : i32
  } -> tensor<$Mx$Nxi32>
  return %mask, %chosen, %signed : tensor<$Mx$Nxi1>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>
}
