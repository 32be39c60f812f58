// Beside control flow, slices stay on the host as views, whose rows lie further apart than they are
// long. One is returned, and a branch uses the other.
//
// CASE dynamic: M=?7 N=?11 W=?9
// INPUT doubles: 1
// EXPECT: x[0:6:3]
// EXPECT: 2 * x[:, :-2]
func.func @main(%x: tensor<$Mx$Nxi32>, %doubles: i1) -> (tensor<2x$Nxi32>, tensor<$Mx$Wxi32>) {
  %two = arith.constant 2 : index
  %rows = tensor.extract_slice %x[0, 0] [2, $N] [3, 1] : tensor<?x?xi32> to tensor<2x?xi32>
  %width = arith.subi $N, %two : index
  %left = tensor.extract_slice %x[0, 0] [$M, %width] [1, 1] : tensor<?x?xi32> to tensor<?x?xi32>
  %chosen = scf.if %doubles -> tensor<?x?xi32> {
    %sum = arith.addi %left, %left : tensor<?x?xi32>
    scf.yield %sum : tensor<?x?xi32>
  } else {
    scf.yield %left : tensor<?x?xi32>
  }
  return %rows, %chosen : tensor<2x?xi32>, tensor<?x?xi32>
}
