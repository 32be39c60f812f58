// Padding as a result, and padding of computed values that is computed on in turn.
//
// CASE odd: M=13 N=29 L=3
// CASE aligned: M=8 N=64 L=4
// CASE aligned_off_by_one: M=8 N=64 L=1
// CASE all_padding: M=0
// CASE dynamic: M=?5 N=?9
// EXPECT: np.pad(x, ((1, 2), (L, 8 - L)), constant_values=s)
// EXPECT: np.pad(x + 1, ((1, 2), (L, 8 - L)), constant_values=-1).sum()
// INPUT x: whole(-100, 101)
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>, %s: f32) -> (tensor<${M + 3}x${N + 8}xf32>, tensor<f32>) {
  %one = arith.constant 1.0 : f32
  %cm1 = arith.constant -1.0 : f32
  %zero = arith.constant 0.0 : f32
  %plain = tensor.pad %x low[1, $L] high[2, ${8 - L}] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %s : f32
  } : tensor<$Mx$Nxf32> to tensor<${M + 3}x${N + 8}xf32>
  %raised_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %raised = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%raised_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %one : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %padded = tensor.pad %raised low[1, $L] high[2, ${8 - L}] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %cm1 : f32
  } : tensor<$Mx$Nxf32> to tensor<${M + 3}x${N + 8}xf32>
  %sum_empty = tensor.empty() : tensor<f32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<f32>) -> tensor<f32>
  %sum = linalg.reduce ins(%padded : tensor<${M + 3}x${N + 8}xf32>) outs(%sum_init : tensor<f32>) dimensions = [0, 1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %plain, %sum : tensor<${M + 3}x${N + 8}xf32>, tensor<f32>
}
