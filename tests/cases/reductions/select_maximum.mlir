// A maximum written as a comparison and a select, which skips a NaN.
//
// CASE odd: M=19 N=523
// INPUT x: sprinkle(normal(-9), 0.05, nan)
// EXPECT: np.nanmax(x, 1)
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mxf32> {
  %neg_inf = arith.constant 0xFF800000 : f32
  %r_empty = tensor.empty() : tensor<$Mxf32>
  %r_init = linalg.fill ins(%neg_inf : f32) outs(%r_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %r = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%r_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.cmpf ogt, %in, %out : f32
      %1 = arith.select %0, %in, %out : f32
      linalg.yield %1 : f32
    }
  return %r : tensor<$Mxf32>
}
