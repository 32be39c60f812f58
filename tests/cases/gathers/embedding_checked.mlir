// An embedding with the range checks that torch-mlir adds, all of which pass.
//
// CASE odd: V=101 D=35 S=19
// CASE dynamic: V=?50 D=64 S=?7
// CASE no_tokens: S=?0
// INPUT ids: placed(whole(0, V), np.s_[:2], [0, V - 1][:S])
// EXPECT: table[ids]
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%table: tensor<$Vx$Dxf32>, %ids: tensor<$Sxi64>) -> tensor<$Sx$Dxf32> {
  %zero = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %table, %c0 : tensor<$Vx$Dxf32>
  %r_empty = tensor.empty() : tensor<$Sx$Dxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<$Sxi64>)
      outs(%r_empty : tensor<$Sx$Dxf32>) {
  ^bb0(%in: i64, %out: f32):
    %0 = arith.index_cast %in : i64 to index
    %1 = arith.cmpi slt, %0, %rows : index
    cf.assert %1, "index must be smaller than dim size"
    %2 = arith.cmpi sge, %in, %zero : i64
    cf.assert %2, "index must be larger or equal to 0"
    %3 = linalg.index 1 : index
    %4 = tensor.extract %table[%0, %3] : tensor<$Vx$Dxf32>
    linalg.yield %4 : f32
  } -> tensor<$Sx$Dxf32>
  return %r : tensor<$Sx$Dxf32>
}
