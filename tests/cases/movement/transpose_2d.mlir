// Transposes at tile edges and of each element width.
//
// CASE edges: M=33 N=31 T=f32
// CASE thin: M=1031 N=3
// CASE one_row: M=1 N=67
// CASE empty: M=0
// CASE dynamic: M=?65 N=?97
// CASE i8: M=67 N=131 T=i8
// CASE i1: M=67 N=35 T=i1
// CASE f16_aligned: M=64 N=128 T=f16
// CASE f64: M=67 N=35 T=f64
// EXPECT: x.T
// KERNELS: 1
func.func @main(%x: tensor<$Mx$Nx$T>) -> tensor<$Nx$Mx$T> {
  %r_empty = tensor.empty() : tensor<$Nx$Mx$T>
  %r = linalg.transpose ins(%x : tensor<$Mx$Nx$T>)
      outs(%r_empty : tensor<$Nx$Mx$T>) permutation = [1, 0]
  return %r : tensor<$Nx$Mx$T>
}
