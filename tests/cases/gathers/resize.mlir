// Linear interpolation, with positions computed in floats, and a reflection at the edge.
//
// CASE odd: M=5 N=23
// LET at: np.arange(4 * N) / 4
// LET low: at.astype(int)
// LET high: N - 1 - np.abs(N - 2 - low)
// EXPECT: x[:, low] + (x[:, high] - x[:, low]) * (at - low)
// TOLERANCE: 1e-6
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mx${4 * N}xf32> {
  %c0_25 = arith.constant 0.25 : f32
  %c21 = arith.constant 21 : i64
  %c22 = arith.constant 22 : i64
  %r_empty = tensor.empty() : tensor<$Mx${4 * N}xf32>
  %r = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]}
      outs(%r_empty : tensor<$Mx${4 * N}xf32>) {
  ^bb0(%out: f32):
    %0 = linalg.index 1 : index
    %1 = arith.index_cast %0 : index to i64
    %2 = arith.sitofp %1 : i64 to f32
    %3 = arith.mulf %2, %c0_25 : f32
    %4 = math.floor %3 : f32
    %5 = arith.fptosi %4 : f32 to i64
    %6 = arith.subi %c21, %5 : i64
    %7 = math.absi %6 : i64
    %8 = arith.subi %c22, %7 : i64
    %9 = linalg.index 0 : index
    %10 = arith.index_cast %5 : i64 to index
    %11 = tensor.extract %x[%9, %10] : tensor<$Mx$Nxf32>
    %12 = arith.index_cast %8 : i64 to index
    %13 = tensor.extract %x[%9, %12] : tensor<$Mx$Nxf32>
    %14 = arith.subf %13, %11 : f32
    %15 = arith.subf %3, %4 : f32
    %16 = arith.mulf %14, %15 : f32
    %17 = arith.addf %11, %16 : f32
    linalg.yield %17 : f32
  } -> tensor<$Mx${4 * N}xf32>
  return %r : tensor<$Mx${4 * N}xf32>
}
