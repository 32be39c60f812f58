// A product of floats, with a start that is not 1.
//
// CASE odd: M=9 N=157
// INPUT x: uniform(0.8, 1.25) * among(-1, 1)
// EXPECT: 3 * x.prod(1)
// TOLERANCE: 1e-5
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mxf32> {
  %c3 = arith.constant 3.0 : f32
  %r_empty = tensor.empty() : tensor<$Mxf32>
  %r_init = linalg.fill ins(%c3 : f32) outs(%r_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %r = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%r_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.mulf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<$Mxf32>
}
