// Sum of every element of a matrix. Small whole numbers sum exactly in f32, so one
// dropped element shows.
//
// CASE full: M=4099 N=1023
// CASE odd: M=211 N=509
// CASE dynamic: M=?67 N=?1031
// INPUT x: whole(-100, 101)
// EXPECT: x.sum()
// KERNELS: 2
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<f32> {
  %zero = arith.constant 0.000000e+00 : f32
  %init_e = tensor.empty() : tensor<f32>
  %init = linalg.fill ins(%zero : f32) outs(%init_e : tensor<f32>) -> tensor<f32>
  %r = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%init : tensor<f32>) dimensions = [0, 1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<f32>
}
