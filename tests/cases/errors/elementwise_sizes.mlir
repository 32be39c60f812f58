// Dynamic sizes that disagree, either way round, fail the call at the op.
//
// CASE shorter: M=?37 N=?36
// CASE longer: N=?38
// FAILS: 37
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Mxf32>, %y: tensor<$Nxf32>) -> tensor<$Mxf32> {
  %r_empty = tensor.empty() : tensor<$Mxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} // fails here
      ins(%x, %y : tensor<$Mxf32>, tensor<$Nxf32>)
      outs(%r_empty : tensor<$Mxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mxf32>
  return %r : tensor<$Mxf32>
}
