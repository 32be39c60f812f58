// Every rounding of a sum of one value goes the same way, so a long chain of additions drifts.
//
// CASE columns: A=?1 N=?300007 B=?3
// CASE row: N=?1000003 B=1
// CASE row_of_dynamic_pitch: N=?1000003 B=?1
// INPUT x: 0.1
// EXPECT: x.sum(1)
// TOLERANCE: 2e-5
// ONLY: (?!cpu)
func.func @main(%x: tensor<$Ax$Nx$Bxf32>) -> tensor<$Ax$Bxf32> {
  %zero = arith.constant 0.0 : f32
  %init_empty = tensor.empty() : tensor<$Ax$Bxf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_empty : tensor<$Ax$Bxf32>) -> tensor<$Ax$Bxf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<$Ax$Nx$Bxf32>) outs(%init : tensor<$Ax$Bxf32>) dimensions = [1]
  return %r : tensor<$Ax$Bxf32>
}
