// Row sums onto a non-zero start, which must count once. Small whole numbers sum exactly.
//
// CASE odd: M=37 N=211
// CASE one: M=1 N=1
// CASE narrow: M=1031 N=3
// CASE subgroup_and_one: M=9 N=33
// CASE aligned: M=16 N=1024
// CASE long: M=2 N=70001
// CASE no_columns: N=0
// CASE no_rows: M=0
// CASE dynamic: M=?5 N=?2053
// CASE dynamic_empty: M=?5 N=?0
// INPUT x: whole(-100, 101)
// INPUT start: whole(1, 1000)
// EXPECT: start + x.sum(1)
// KERNELS: 2
// KERNELS odd: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>, %start: tensor<$Mxf32>) -> tensor<$Mxf32> {
  %r = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%start : tensor<$Mxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %out : f32
    linalg.yield %0 : f32
  } -> tensor<$Mxf32>
  return %r : tensor<$Mxf32>
}
