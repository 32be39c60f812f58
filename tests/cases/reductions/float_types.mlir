// Row sums and column maxima in the other float types. Every partial sum is exact.
//
// CASE f16: M=35 N=251 T=f16
// CASE bf16: T=bf16
// CASE f64: T=f64
// CASE f16_aligned: M=32 N=256
// INPUT x: whole(-1, 2)
// INPUT y: normal(-9)
// EXPECT: x.sum(1)
// EXPECT: y.max(0)
func.func @main(%x: tensor<$Mx$Nx$T>, %y: tensor<$Nx$Mx$T>) -> (tensor<$Mx$T>, tensor<$Mx$T>) {
  %zero = arith.constant 0.0 : $T
  %cm1000 = arith.constant -1000.0 : $T
  %sum_empty = tensor.empty() : tensor<$Mx$T>
  %sum_init = linalg.fill ins(%zero : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %sum = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%sum_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.addf %in, %out : $T
      linalg.yield %0 : $T
    }
  %max_init = linalg.fill ins(%cm1000 : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %max = linalg.reduce ins(%y : tensor<$Nx$Mx$T>) outs(%max_init : tensor<$Mx$T>) dimensions = [0]
    (%in: $T, %out: $T) {
      %0 = arith.maximumf %in, %out : $T
      linalg.yield %0 : $T
    }
  return %sum, %max : tensor<$Mx$T>, tensor<$Mx$T>
}
