// Products of integers, which wrap in the type of the result.
//
// CASE i32: M=35 N=67 K=29 T=i32 R=i32
// CASE i8: T=i8 R=i8
// CASE i16_i64: T=i16 R=i64
// EXPECT: a @ b
// KERNELS: 1
func.func @main(%a: tensor<$Mx$Kx$T>, %b: tensor<$Kx$Nx$T>) -> tensor<$Mx$Nx$R> {
  %zero = arith.constant 0 : $R
  %r_empty = tensor.empty() : tensor<$Mx$Nx$R>
  %r_init = linalg.fill ins(%zero : $R) outs(%r_empty : tensor<$Mx$Nx$R>) -> tensor<$Mx$Nx$R>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kx$T>, tensor<$Kx$Nx$T>)
      outs(%r_init : tensor<$Mx$Nx$R>) -> tensor<$Mx$Nx$R>
  return %r : tensor<$Mx$Nx$R>
}
