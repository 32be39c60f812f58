// Every rounding of a sum of one value goes the same way, so a long chain of additions drifts.
//
// CASE row: M=?1 N=?300007 AXIS=1
// CASE columns: M=?100003 N=?3 AXIS=0
// INPUT x: 0.1
// EXPECT: x.cumsum(AXIS)
// TOLERANCE: 5e-5
// ONLY: (?!cpu)
func.func @main(%x: tensor<$Mx$Nxf32>, %start: tensor<${M if AXIS else N}xf32>) -> tensor<$Mx$Nxf32> {
  %r, %last = tm_tensor.scan dimension($AXIS) inclusive(true)
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%x, %start : tensor<$Mx$Nxf32>, tensor<${M if AXIS else N}xf32>) {
  ^bb0(%so_far: f32, %in: f32):
    %0 = arith.addf %so_far, %in : f32
    tm_tensor.yield %0 : f32
  } -> tensor<$Mx$Nxf32>, tensor<${M if AXIS else N}xf32>
  return %r : tensor<$Mx$Nxf32>
}
