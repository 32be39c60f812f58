// StableHLO's gather, which reads its indices by tensor.extract and clamps them, summed over a
// bag.
//
// CASE odd: V=53 D=19 B=11 S=7
// INPUT ids: whole(-20, 80)
// INPUT table: whole(-100, 101)
// EXPECT: table[np.clip(ids[..., 0], 0, V - 1)].sum(1)
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
func.func @main(%table: tensor<$Vx$Dxf32>, %ids: tensor<$Bx$Sx1xi32>) -> tensor<$Bx$Dxf32> {
  %c0 = arith.constant 0 : index
  %c52 = arith.constant 52 : index
  %zero = arith.constant 0.0 : f32
  %rows_empty = tensor.empty() : tensor<$Bx$Sx$Dxf32>
  %rows = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%rows_empty : tensor<$Bx$Sx$Dxf32>) {
  ^bb0(%out: f32):
    %0 = linalg.index 0 : index
    %1 = linalg.index 1 : index
    %2 = tensor.extract %ids[%0, %1, %c0] : tensor<$Bx$Sx1xi32>
    %3 = arith.index_cast %2 : i32 to index
    %4 = arith.maxsi %3, %c0 : index
    %5 = arith.minsi %4, %c52 : index
    %6 = linalg.index 2 : index
    %7 = tensor.extract %table[%5, %6] : tensor<$Vx$Dxf32>
    linalg.yield %7 : f32
  } -> tensor<$Bx$Sx$Dxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Dxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Bx$Dxf32>) -> tensor<$Bx$Dxf32>
  %r = linalg.reduce ins(%rows : tensor<$Bx$Sx$Dxf32>) outs(%r_init : tensor<$Bx$Dxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %out, %in : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<$Bx$Dxf32>
}
