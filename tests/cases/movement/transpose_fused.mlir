// A transpose with work before and after, and an operand in each layout.
//
// CASE odd: M=67 N=45
// CASE aligned: M=64 N=96
// EXPECT: np.abs(x).T * y + row
// TOLERANCE: 1e-6
// KERNELS: 1
// SCHEDULE: transpose
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Nxf16>, %y: tensor<$Nx$Mxf32>, %row: tensor<$Mxf32>) -> tensor<$Nx$Mxf32> {
  %size_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %size = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf16>)
      outs(%size_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f16, %out: f32):
    %0 = arith.extf %in : f16 to f32
    %1 = math.absf %0 : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Nxf32>
  %turned_empty = tensor.empty() : tensor<$Nx$Mxf32>
  %turned = linalg.transpose ins(%size : tensor<$Mx$Nxf32>)
      outs(%turned_empty : tensor<$Nx$Mxf32>) permutation = [1, 0]
  %r = linalg.generic {indexing_maps = [#map, #map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%turned, %y, %row : tensor<$Nx$Mxf32>, tensor<$Nx$Mxf32>, tensor<$Mxf32>)
      outs(%turned_empty : tensor<$Nx$Mxf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    %1 = arith.addf %0, %in2 : f32
    linalg.yield %1 : f32
  } -> tensor<$Nx$Mxf32>
  return %r : tensor<$Nx$Mxf32>
}
