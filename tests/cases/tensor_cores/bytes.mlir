// Byte products with each operand in each layout, and with and without signs.
//
// CASE ragged: M=144 N=80 K=304
// EXPECT: a @ b
// EXPECT: (at.T & 255) @ b
// EXPECT: a @ (bt.T & 255)
// EXPECT: (at.T & 255) @ (bt.T & 255)
// EXPECT: a @ bt.T
// KERNELS: 5
// SCHEDULE: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
#map = affine_map<(d0, d1, d2) -> (d2, d0)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d1, d2)>
func.func @main(%a: tensor<$Mx$Kxi8>, %at: tensor<$Kx$Mxi8>, %b: tensor<$Kx$Nxi8>, %bt: tensor<$Nx$Kxi8>) -> (tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %zero = arith.constant 0 : i32
  %neither_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %neither_init = linalg.fill ins(%zero : i32) outs(%neither_empty : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %neither = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxi8>, tensor<$Kx$Nxi8>)
      outs(%neither_init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %left = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%at, %b : tensor<$Kx$Mxi8>, tensor<$Kx$Nxi8>)
      outs(%neither_init : tensor<$Mx$Nxi32>) {
  ^bb0(%in0: i8, %in1: i8, %out: i32):
    %0 = arith.extui %in0 : i8 to i32
    %1 = arith.extsi %in1 : i8 to i32
    %2 = arith.muli %0, %1 : i32
    %3 = arith.addi %out, %2 : i32
    linalg.yield %3 : i32
  } -> tensor<$Mx$Nxi32>
  %right = linalg.generic {indexing_maps = [#map3, #map4, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %bt : tensor<$Mx$Kxi8>, tensor<$Nx$Kxi8>)
      outs(%neither_init : tensor<$Mx$Nxi32>) {
  ^bb0(%in0: i8, %in1: i8, %out: i32):
    %0 = arith.extsi %in0 : i8 to i32
    %1 = arith.extui %in1 : i8 to i32
    %2 = arith.muli %0, %1 : i32
    %3 = arith.addi %out, %2 : i32
    linalg.yield %3 : i32
  } -> tensor<$Mx$Nxi32>
  %both = linalg.generic {indexing_maps = [#map, #map4, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%at, %bt : tensor<$Kx$Mxi8>, tensor<$Nx$Kxi8>)
      outs(%neither_init : tensor<$Mx$Nxi32>) {
  ^bb0(%in0: i8, %in1: i8, %out: i32):
    %0 = arith.extui %in0 : i8 to i32
    %1 = arith.extui %in1 : i8 to i32
    %2 = arith.muli %0, %1 : i32
    %3 = arith.addi %out, %2 : i32
    linalg.yield %3 : i32
  } -> tensor<$Mx$Nxi32>
  %signed = linalg.matmul_transpose_b
      ins(%a, %bt : tensor<$Mx$Kxi8>, tensor<$Nx$Kxi8>)
      outs(%neither_init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  return %neither, %left, %right, %both, %signed : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
