// A small result of a long sum, which is split across blocks and starts from a non-zero
// matrix.
//
// CASE f16: M=24 N=40 K=9000 T=f16
// CASE f32: M=19 N=35 K=9001 T=f32
// INPUT a: whole(-4, 5)
// INPUT b: whole(-4, 5)
// INPUT c: whole(1, 99)
// EXPECT: c + a @ b
// KERNELS: 2
// SCHEDULE f16: mma|mfma
func.func @main(%a: tensor<$Mx$Kx$T>, %b: tensor<$Kx$Nx$T>, %c: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kx$T>, tensor<$Kx$Nx$T>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
