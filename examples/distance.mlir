// The squared distance between two vectors of any one length. Their difference never
// reaches memory, and the sum is split across blocks.
func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<f32> {
  %difference = arith.subf %x, %y : tensor<?xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.dot ins(%difference, %difference : tensor<?xf32>, tensor<?xf32>)
      outs(%zero : tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}
