// Named elementwise ops, linalg.elementwise with a broadcast and a transposition, and
// linalg.map.
//
// CASE odd: M=21 N=37
// CASE dynamic: M=?8 N=?20
// LET t: np.where(p, np.maximum(x + y, y) ** 2, -np.abs(x))
// EXPECT: (t - row) * z.T + x
// TOLERANCE: 2e-6
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Mx$Nxf32>, %p: tensor<$Mx$Nxi1>, %row: tensor<$Nxf32>, %z: tensor<$Nx$Mxf32>) -> tensor<$Mx$Nxf32> {
  %sum_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %sum = linalg.add
      ins(%x, %y : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %larger = linalg.max
      ins(%sum, %y : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %square = linalg.square
      ins(%larger : tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %size = linalg.abs
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %negative = linalg.negf
      ins(%size : tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %chosen = linalg.select
      ins(%p, %square, %negative : tensor<$Mx$Nxi1>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %shifted = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]
      ins(%chosen, %row : tensor<$Mx$Nxf32>, tensor<$Nxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %scaled = linalg.elementwise kind=#linalg.elementwise_kind<mul> indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>]
      ins(%shifted, %z : tensor<$Mx$Nxf32>, tensor<$Nx$Mxf32>)
      outs(%sum_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.map ins(%scaled, %x : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) outs(%sum_empty : tensor<$Mx$Nxf32>)
    (%in0: f32, %in1: f32) {
      %0 = arith.addf %in0, %in1 : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<$Mx$Nxf32>
}
