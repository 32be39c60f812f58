// torch.gather of computed values, with negative indices counted from the end.
//
// CASE odd: M=13 N=67 K=29 T=f32
// CASE i8: T=i8
// INPUT ids: whole(-N, N)
// EXPECT: np.take_along_axis(x.T, ids, 1)
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Nx$Mx$T>, %ids: tensor<$Mx$Kxi32>) -> tensor<$Mx$Kx$T> {
  %zero = arith.constant 0 : i32
  %cn = arith.constant $N : i32
  %turned_empty = tensor.empty() : tensor<$Mx$Nx$T>
  %turned = linalg.transpose ins(%x : tensor<$Nx$Mx$T>)
      outs(%turned_empty : tensor<$Mx$Nx$T>) permutation = [1, 0]
  %r_empty = tensor.empty() : tensor<$Mx$Kx$T>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<$Mx$Kxi32>)
      outs(%r_empty : tensor<$Mx$Kx$T>) {
  ^bb0(%in: i32, %out: $T):
    %0 = linalg.index 0 : index
    %1 = arith.cmpi slt, %in, %zero : i32
    %2 = arith.addi %in, %cn : i32
    %3 = arith.select %1, %2, %in : i32
    %4 = arith.index_cast %3 : i32 to index
    %5 = tensor.extract %turned[%0, %4] : tensor<$Mx$Nx$T>
    linalg.yield %5 : $T
  } -> tensor<$Mx$Kx$T>
  return %r : tensor<$Mx$Kx$T>
}
