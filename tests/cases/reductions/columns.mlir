// Column sums onto a non-zero start.
//
// CASE odd: M=211 N=37
// CASE tall: M=20011 N=3
// CASE wide: M=3 N=2053
// CASE aligned: M=1024 N=128
// CASE no_rows: M=0
// CASE dynamic: M=?1031 N=?33
// INPUT x: whole(-100, 101)
// INPUT start: whole(1, 1000)
// EXPECT: start + x.sum(0)
// KERNELS: 2
// SCHEDULE aligned: columns
func.func @main(%x: tensor<$Mx$Nxf32>, %start: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %r = linalg.reduce ins(%x : tensor<$Mx$Nxf32>) outs(%start : tensor<$Nxf32>) dimensions = [0]
    (%in: f32, %out: f32) {
      %0 = arith.addf %in, %out : f32
      linalg.yield %0 : f32
    }
  return %r : tensor<$Nxf32>
}
