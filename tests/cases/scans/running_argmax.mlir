// torch.cummax as one linalg.generic: the running results of a selecting body, with NaN and both zeros.
//
// CASE odd: M=13 N=211
// INPUT x: sprinkle(sprinkle(-1, 0.1, 0.0, -0.0), 0.02, nan, 1)
// LET peaks: scanned(lambda a, b: np.where(b >= a, b, a), np.insert(x, 0, -inf, 1), 1)
// EXPECT: peaks[:, 1:]
// EXPECT: np.maximum.accumulate(np.where(x >= peaks[:, :-1], np.arange(N), 0), 1)
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxindex>) {
  %lowest = arith.constant 0xFF800000 : f32
  %first = arith.constant 0 : index
  %best_empty = tensor.empty() : tensor<$Mxf32>
  %best_init = linalg.fill ins(%lowest : f32) outs(%best_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %at_empty = tensor.empty() : tensor<$Mxindex>
  %at_init = linalg.fill ins(%first : index) outs(%at_empty : tensor<$Mxindex>) -> tensor<$Mxindex>
  %places_empty = tensor.empty() : tensor<$Mx$Nxindex>
  %best, %at, %peaks, %places = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%best_init, %at_init, %x, %places_empty : tensor<$Mxf32>, tensor<$Mxindex>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxindex>) {
  ^bb0(%in: f32, %peak: f32, %place: index, %out0: f32, %out1: index):
    %j = linalg.index 1 : index
    %0 = arith.cmpf oge, %in, %peak : f32
    %1 = arith.select %0, %in, %peak : f32
    %2 = arith.select %0, %j, %place : index
    linalg.yield %1, %2, %1, %2 : f32, index, f32, index
  } -> (tensor<$Mxf32>, tensor<$Mxindex>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxindex>)
  return %peaks, %places : tensor<$Mx$Nxf32>, tensor<$Mx$Nxindex>
}
