// The shape of a softmax with no math library: two dependent reductions, and both returned
// with the full result.
//
// CASE odd: M=19 N=211
// CASE narrow: M=523 N=5
// CASE aligned: M=8 N=2048
// CASE long: M=2 N=40009
// CASE dynamic: M=?3 N=?4099
// CASE past_the_cache: M=?2 N=?9001
// CASE split: M=2 N=70001
// INPUT x: whole(-100, 0)
// LET shifted: x - x.max(1, keepdims=True)
// EXPECT: shifted - shifted.sum(1, keepdims=True)
// EXPECT: x.max(1)
// EXPECT: shifted.sum(1)
// KERNELS odd: 1
// KERNELS aligned: 1
// KERNELS long: 1
// KERNELS split: 3
// SCHEDULE long: kept in shared memory
// SCHEDULE dynamic: kept in shared memory
// SCHEDULED long: (?!gfx)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mxf32>, tensor<$Mxf32>) {
  %neg_inf = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %max_empty = tensor.empty() : tensor<$Mxf32>
  %max_init = linalg.fill ins(%neg_inf : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %max = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%max_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.maximumf %in, %out : f32
      linalg.yield %0 : f32
    }
  %shifted_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %shifted = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %max : tensor<$Mx$Nxf32>, tensor<$Mxf32>)
      outs(%shifted_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %sum = linalg.reduce ins(%shifted : tensor<$Mx$Nxf32>) outs(%sum_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %r = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%shifted, %sum : tensor<$Mx$Nxf32>, tensor<$Mxf32>)
      outs(%shifted_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %r, %max, %sum : tensor<$Mx$Nxf32>, tensor<$Mxf32>, tensor<$Mxf32>
}
