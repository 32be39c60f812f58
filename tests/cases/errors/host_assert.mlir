// A framework's own check of sizes.
//
// CASE odd: M=?5 N=?7
// FAILS: mismatched size for broadcast
func.func @main(%x: tensor<$Mxf32>, %y: tensor<$Nxf32>) -> tensor<$Mxf32> {
  %equal = arith.cmpi eq, %M, %N : index
  cf.assert %equal, "mismatched size for broadcast" // fails here
  return %x : tensor<$Mxf32>
}
