// Each element is subtracted from the accumulator, so partial results combine by another op
// than the body's.
//
// CASE odd: M=7 N=1031
// INPUT x: whole(-100, 101)
// EXPECT: 3 - x.sum(1)
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mxf32> {
  %c3 = arith.constant 3.0 : f32
  %r_empty = tensor.empty() : tensor<$Mxf32>
  %r_init = linalg.fill ins(%c3 : f32) outs(%r_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %r = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%r_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.subf %out, %in : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<$Mxf32>
}
