// Tensors made from nothing: tensor.generate and tensor.splat.
//
// CASE odd: M=13 N=29
// EXPECT: np.subtract.outer(np.arange(M) * 3, np.arange(N))
// EXPECT: np.full(N, 1.5)
func.func @main() -> (tensor<$Mx$Nxi32>, tensor<$Nxf64>) {
  %c3 = arith.constant 3 : index
  %generated = tensor.generate {
  ^bb0(%i0: index, %i1: index):
    %0 = arith.muli %i0, %c3 : index
    %1 = arith.subi %0, %i1 : index
    %2 = arith.index_cast %1 : index to i32
    tensor.yield %2 : i32
  } : tensor<$Mx$Nxi32>
  %value = arith.constant 1.5 : f64
  %splat = tensor.splat %value : tensor<$Nxf64>
  return %generated, %splat : tensor<$Mx$Nxi32>, tensor<$Nxf64>
}
