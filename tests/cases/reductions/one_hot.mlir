// one_hot(argmax(x)), in which the first NaN wins as in numpy. Every thread of a row needs the result.
//
// CASE subgroup: M=37 N=13
// CASE block: M=19 N=1031
// CASE split: M=2 N=40009
// CASE dynamic: M=?19 N=?211
// INPUT x: sprinkle(whole(0, 9), 1 / N, nan)
// EXPECT: np.arange(N) == x.argmax(1)[:, None]
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxi1> {
  %lowest = arith.constant 0xFF800000 : f32
  %first = arith.constant 0 : i32
  %peaks_empty = tensor.empty() : tensor<$Mxf32>
  %peaks_init = linalg.fill ins(%lowest : f32) outs(%peaks_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %places_empty = tensor.empty() : tensor<$Mxi32>
  %places_init = linalg.fill ins(%first : i32) outs(%places_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %peaks, %places = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%peaks_init, %places_init : tensor<$Mxf32>, tensor<$Mxi32>) {
  ^bb0(%in: f32, %peak: f32, %place: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %0 = arith.cmpf ogt, %peak, %in : f32
    %1 = arith.cmpf une, %peak, %peak : f32
    %stays = arith.ori %0, %1 : i1
    %2 = arith.cmpf oeq, %peak, %in : f32
    %3 = arith.cmpi slt, %place, %here : i32
    %4 = arith.andi %2, %3 : i1
    %5 = arith.ori %stays, %4 : i1
    %6 = arith.select %stays, %peak, %in : f32
    %7 = arith.select %5, %place, %here : i32
    linalg.yield %6, %7 : f32, i32
  } -> (tensor<$Mxf32>, tensor<$Mxi32>)
  %r_empty = tensor.empty() : tensor<$Mx$Nxi1>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%places : tensor<$Mxi32>)
      outs(%r_empty : tensor<$Mx$Nxi1>) {
  ^bb0(%place: i32, %out: i1):
    %j = linalg.index 1 : index
    %0 = arith.index_cast %j : index to i32
    %1 = arith.cmpi eq, %place, %0 : i32
    linalg.yield %1 : i1
  } -> tensor<$Mx$Nxi1>
  return %r : tensor<$Mx$Nxi1>
}
