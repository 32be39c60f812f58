// Nested scf.if in a body. The guarded read would be out of range, and the guarded division by
// zero.
//
// CASE odd: N=523
// INPUT i: whole(-20, 40)
// INPUT table: whole(-1000, 1000)
// EXPECT: np.where(i < 0, -1, np.where(i < 17, table[i % 17], 1000 // np.maximum(i - 16, 1)))
#map = affine_map<(d0) -> (d0)>
func.func @main(%i: tensor<$Nxi32>, %table: tensor<17xi32>) -> tensor<$Nxi32> {
  %zero = arith.constant 0 : i32
  %cm1 = arith.constant -1 : i32
  %c17 = arith.constant 17 : i32
  %c16 = arith.constant 16 : i32
  %c1000 = arith.constant 1000 : i32
  %r_empty = tensor.empty() : tensor<$Nxi32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%i : tensor<$Nxi32>)
      outs(%r_empty : tensor<$Nxi32>) {
  ^bb0(%in: i32, %out: i32):
    %0 = arith.cmpi slt, %in, %zero : i32
    %1 = scf.if %0 -> (i32) {
      scf.yield %cm1 : i32
    } else {
      %2 = arith.cmpi slt, %in, %c17 : i32
      %3 = scf.if %2 -> (i32) {
        %4 = arith.index_cast %in : i32 to index
        %5 = tensor.extract %table[%4] : tensor<17xi32>
        scf.yield %5 : i32
      } else {
        %6 = arith.subi %in, %c16 : i32
        %7 = arith.divsi %c1000, %6 : i32
        scf.yield %7 : i32
      }
      scf.yield %3 : i32
    }
    linalg.yield %1 : i32
  } -> tensor<$Nxi32>
  return %r : tensor<$Nxi32>
}
