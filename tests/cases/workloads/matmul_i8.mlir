// Matrix product of signed i8 operands, accumulated and returned in i32. The reference
// is exact in float64, where numpy is much faster.
//
// CASE full: M=1024 N=1024 K=1024
// CASE odd: M=101 N=67 K=131
// CASE aligned: M=128 N=128 K=192
// INPUT a: whole(-128, 128)
// INPUT b: whole(-128, 128)
// EXPECT: a.astype(float) @ b.astype(float)
// KERNELS: 1
// SCHEDULE aligned: mma.* stages|mfma|wmma
// SCHEDULE full: mma.* stages|mfma|wmma
func.func @main(%a: tensor<$Mx$Kxi8>, %b: tensor<$Kx$Nxi8>) -> tensor<$Mx$Nxi32> {
  %zero = arith.constant 0 : i32
  %init_e = tensor.empty() : tensor<$Mx$Nxi32>
  %init = linalg.fill ins(%zero : i32) outs(%init_e : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxi8>, tensor<$Kx$Nxi8>)
      outs(%init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  return %r : tensor<$Mx$Nxi32>
}
