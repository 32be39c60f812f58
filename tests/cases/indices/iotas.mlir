// Arithmetic on positions and on a scalar, which passes 32 bits on its way to small results too.
//
// CASE past_31_bits: M=37 N=67 STEP=1000003 FROM=2147483000
// CASE negative: STEP=4294967311 FROM=-8589934597
// CASE dynamic: M=?37 N=?67 STEP=65537 FROM=4294967290
// INPUT from: int(FROM)
// LET at: np.arange(M)[:, None] * np.arange(N) * STEP + int(FROM)
// EXPECT: at
// EXPECT: at // 1000 + np.fmod(at, 1009) + (at >> 31) + (at < 5) + np.minimum(at, 77)
// EXPECT: at
func.func @main(%like: tensor<$Mx$Nxi8>, %from: index) -> (tensor<$Mx$Nxindex>, tensor<$Mx$Nxindex>, tensor<$Mx$Nxf32>) {
  %step = arith.constant $STEP : index
  %c5 = arith.constant 5 : index
  %c31 = arith.constant 31 : index
  %c77 = arith.constant 77 : index
  %c1000 = arith.constant 1000 : index
  %c1009 = arith.constant 1009 : index
  %positions_empty = tensor.empty() : tensor<$Mx$Nxindex>
  %floats_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %positions, %parts, %floats = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      outs(%positions_empty, %positions_empty, %floats_empty : tensor<$Mx$Nxindex>, tensor<$Mx$Nxindex>, tensor<$Mx$Nxf32>) {
  ^bb0(%out0: index, %out1: index, %out2: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %0 = arith.muli %i, %j : index
    %1 = arith.muli %0, %step : index
    %at = arith.addi %1, %from : index
    %2 = arith.floordivsi %at, %c1000 : index
    %3 = arith.remsi %at, %c1009 : index
    %4 = arith.shrsi %at, %c31 : index
    %5 = arith.cmpi slt, %at, %c5 : index
    %6 = arith.index_castui %5 : i1 to index
    %7 = arith.minsi %at, %c77 : index
    %8 = arith.addi %2, %3 : index
    %9 = arith.addi %8, %4 : index
    %10 = arith.addi %9, %6 : index
    %11 = arith.addi %10, %7 : index
    %12 = arith.index_cast %at : index to i64
    %13 = arith.sitofp %12 : i64 to f32
    linalg.yield %at, %11, %13 : index, index, f32
  } -> (tensor<$Mx$Nxindex>, tensor<$Mx$Nxindex>, tensor<$Mx$Nxf32>)
  return %positions, %parts, %floats : tensor<$Mx$Nxindex>, tensor<$Mx$Nxindex>, tensor<$Mx$Nxf32>
}
