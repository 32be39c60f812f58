// An inclusive scan takes its first element as it is, whatever the body does to the others. A body
// that selects keeps a first NaN, skips later ones, and keeps the first of two zeros.
//
// CASE odd: M=23 N=301
// INPUT x: whole(-9, 10)
// INPUT y: sprinkle(among(0.0, -0.0, -1), 0.2, nan)
// EXPECT: scanned(lambda a, b: a + b * b, x, 1)
// EXPECT: scanned(lambda a, b: a - b, x, 1)
// EXPECT: scanned(lambda a, b: np.where(b > a, b, a), y, 1)
func.func @main(%x: tensor<$Mx$Nxf32>, %y: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %empty = tensor.empty() : tensor<$Mx$Nxf32>
  %start = tensor.empty() : tensor<$Mxf32>
  %squares, %last0 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%empty, %start : tensor<$Mx$Nxf32>, tensor<$Mxf32>) {
  ^bb0(%so_far: f32, %in: f32):
    %0 = arith.mulf %in, %in : f32
    %1 = arith.addf %so_far, %0 : f32
    tm_tensor.yield %1 : f32
  } -> tensor<$Mx$Nxf32>, tensor<$Mxf32>
  %left, %last1 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%empty, %start : tensor<$Mx$Nxf32>, tensor<$Mxf32>) {
  ^bb0(%so_far: f32, %in: f32):
    %0 = arith.subf %so_far, %in : f32
    tm_tensor.yield %0 : f32
  } -> tensor<$Mx$Nxf32>, tensor<$Mxf32>
  %peaks, %last2 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%y : tensor<$Mx$Nxf32>)
      outs(%empty, %start : tensor<$Mx$Nxf32>, tensor<$Mxf32>) {
  ^bb0(%so_far: f32, %in: f32):
    %0 = arith.cmpf ogt, %in, %so_far : f32
    %1 = arith.select %0, %in, %so_far : f32
    tm_tensor.yield %1 : f32
  } -> tensor<$Mx$Nxf32>, tensor<$Mxf32>
  return %squares, %left, %peaks : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}
