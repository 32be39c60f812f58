// A map whose last position is out of range, and would be in range if it were cut to 32 bits.
//
// CASE dynamic: N=?2
// FAILS: out of (range|bounds)
func.func @main(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %r = linalg.generic { // fails here
      indexing_maps = [affine_map<(i) -> (i * 4294967297)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x : tensor<$Nxf32>) outs(%x : tensor<$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}
