// A product added to a non-zero matrix, at tile edges and at skinny and empty sizes.
//
// CASE edges: M=129 N=127 K=33
// CASE small_edges: M=63 N=65 K=17
// CASE one: M=1 N=1 K=1
// CASE one_row: M=1 N=131 K=257
// CASE one_column: M=131 N=1 K=257
// CASE outer: M=37 N=68 K=1
// CASE long_k: M=5 N=7 K=4099
// CASE aligned_ragged: M=36 N=132 K=44
// CASE no_rows: M=0
// CASE no_k: K=0
// CASE dynamic_rows: M=?37 N=64 K=32
// EXPECT: c + a @ b
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Kx$Nxf32>, %c: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %r = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
