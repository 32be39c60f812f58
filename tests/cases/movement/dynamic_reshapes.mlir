// Reshapes and casts of dynamic sizes, by groups of axes and by a shape tensor.
//
// CASE odd: M=?5 N=?7
// EXPECT: x.reshape(M, N, 3, 4).transpose(0, 2, 1, 3).reshape(-1, 4)
// EXPECT: x.reshape(N, 12, M)
func.func @main(%x: tensor<$Mx$Nx12xf32>) -> (tensor<${M * 3 * N}x4xf32>, tensor<$Nx12x$Mxf32>) {
  %heads = tensor.expand_shape %x [[0], [1], [2, 3]] output_shape [$M, $N, 3, 4] : tensor<$Mx$Nx12xf32> into tensor<$Mx$Nx3x4xf32>
  %turned_empty = tensor.empty() : tensor<$Mx3x$Nx4xf32>
  %turned = linalg.transpose ins(%heads : tensor<$Mx$Nx3x4xf32>)
      outs(%turned_empty : tensor<$Mx3x$Nx4xf32>) permutation = [0, 2, 1, 3]
  %rows = tensor.collapse_shape %turned [[0, 1, 2], [3]] : tensor<$Mx3x$Nx4xf32> into tensor<${M * 3 * N}x4xf32>
  %c12 = arith.constant 12 : index
  %shape = tensor.from_elements %N, %c12, %M : tensor<3xindex>
  %loose = tensor.reshape %x(%shape) : (tensor<$Mx$Nx12xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %r = tensor.cast %loose : tensor<?x?x?xf32> to tensor<$Nx12x$Mxf32>
  return %rows, %r : tensor<${M * 3 * N}x4xf32>, tensor<$Nx12x$Mxf32>
}
