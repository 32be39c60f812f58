// Products in each float type. Small whole numbers make every order of summation exact.
//
// CASE f16: M=35 N=67 K=29 T=f16 R=f16
// CASE bf16: T=bf16 R=bf16
// CASE bf16_f32: M=64 N=64 K=64 T=bf16 R=f32
// CASE f64: T=f64 R=f64
// INPUT a: whole(-2, 3)
// INPUT b: whole(-3, 4)
// EXPECT: a @ b + 0.0
// KERNELS: 1
func.func @main(%a: tensor<$Mx$Kx$T>, %b: tensor<$Kx$Nx$T>) -> tensor<$Mx$Nx$R> {
  %zero = arith.constant 0.0 : $R
  %r_empty = tensor.empty() : tensor<$Mx$Nx$R>
  %r_init = linalg.fill ins(%zero : $R) outs(%r_empty : tensor<$Mx$Nx$R>) -> tensor<$Mx$Nx$R>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kx$T>, tensor<$Kx$Nx$T>)
      outs(%r_init : tensor<$Mx$Nx$R>) -> tensor<$Mx$Nx$R>
  return %r : tensor<$Mx$Nx$R>
}
