// Which extremes a NaN wins and which ignore it; sums with infinities; the sign of a sum of
// zeros.
//
// CASE odd: M=67 N=301
// CASE long: M=6 N=20011
// INPUT x: sprinkle(whole(1, 100), 1.5 / N, nan, inf, -inf)
// INPUT zeros: -0.0
// EXPECT: x.max(1)
// EXPECT: x.min(1)
// EXPECT: np.nanmax(x, 1)
// EXPECT: x.sum(1)
// EXPECT: np.full(M, -0.0)
func.func @main(%x: tensor<$Mx$Nxf32>, %zeros: tensor<$Mx$Nxf32>) -> (tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>) {
  %neg_inf = arith.constant 0xFF800000 : f32
  %inf = arith.constant 0x7F800000 : f32
  %zero = arith.constant 0.0 : f32
  %cm0 = arith.constant -0.0 : f32
  %max_empty = tensor.empty() : tensor<$Mxf32>
  %max_init = linalg.fill ins(%neg_inf : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %max = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%max_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.maximumf %in, %out : f32
      linalg.yield %0 : f32
    }
  %min_init = linalg.fill ins(%inf : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %min = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%min_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.minimumf %in, %out : f32
      linalg.yield %0 : f32
    }
  %number = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%max_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.maxnumf %in, %out : f32
      linalg.yield %0 : f32
    }
  %sum_init = linalg.fill ins(%zero : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %sum = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%sum_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  %negative_init = linalg.fill ins(%cm0 : f32) outs(%max_empty : tensor<$Mxf32>) -> tensor<$Mxf32>
  %negative = linalg.reduce ins(%zeros : tensor<$Mx$Nxf32>) outs(%negative_init : tensor<$Mxf32>) dimensions = [1]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %max, %min, %number, %sum, %negative : tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>, tensor<$Mxf32>
}
