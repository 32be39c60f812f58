// A product that is rounded to a narrower type keeps the sign of its zero.
//
// CASE f16: N=1021 T=f16
// CASE bf16: T=bf16
// INPUT x: whole(-2, 3)
// INPUT y: whole(-2, 3)
// EXPECT: x * y
// KERNELS: 1
func.func @main(%x: tensor<$Nxf32>, %y: tensor<$Nxf32>) -> tensor<$Nx$T> {
  %product = arith.mulf %x, %y : tensor<$Nxf32>
  %r = arith.truncf %product : tensor<$Nxf32> to tensor<$Nx$T>
  return %r : tensor<$Nx$T>
}
