// Transpose of a matrix.
//
// CASE full: M=4096 N=1023
// CASE odd: M=131 N=67
// CASE aligned: M=128 N=64
// EXPECT: x.T
// KERNELS: 1
// SCHEDULE: transpose
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Nx$Mxf32> {
  %r_e = tensor.empty() : tensor<$Nx$Mxf32>
  %r = linalg.transpose ins(%x : tensor<$Mx$Nxf32>)
      outs(%r_e : tensor<$Nx$Mxf32>) permutation = [1, 0]
  return %r : tensor<$Nx$Mxf32>
}
