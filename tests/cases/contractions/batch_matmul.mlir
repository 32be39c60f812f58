// Batched products, plain and summed over the batch.
//
// CASE odd: B=3 M=35 N=19 K=41
// CASE many_tiny: B=131 M=3 N=2 K=4
// CASE dynamic: B=?2 M=?33 N=?65 K=?9
// EXPECT: a @ b
// EXPECT: (a @ b).sum(0)
// TOLERANCE: 2e-5
func.func @main(%a: tensor<$Bx$Mx$Kxf32>, %b: tensor<$Bx$Kx$Nxf32>) -> (tensor<$Bx$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %each_empty = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %each_init = linalg.fill ins(%zero : f32) outs(%each_empty : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %each = linalg.batch_matmul
      ins(%a, %b : tensor<$Bx$Mx$Kxf32>, tensor<$Bx$Kx$Nxf32>)
      outs(%each_init : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %all_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %all_init = linalg.fill ins(%zero : f32) outs(%all_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %all = linalg.batch_reduce_matmul
      ins(%a, %b : tensor<$Bx$Mx$Kxf32>, tensor<$Bx$Kx$Nxf32>)
      outs(%all_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %each, %all : tensor<$Bx$Mx$Nxf32>, tensor<$Mx$Nxf32>
}
