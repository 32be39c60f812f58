// Each thread has one product of two bytes, which it adds to its neighbours'.
//
// EXPECT: a @ b
func.func @main(%a: tensor<5x8xi8>, %b: tensor<8x3xi8>) -> tensor<5x3xi32> {
  %zero = arith.constant dense<0> : tensor<5x3xi32>
  %r = linalg.matmul ins(%a, %b : tensor<5x8xi8>, tensor<8x3xi8>) outs(%zero : tensor<5x3xi32>) -> tensor<5x3xi32>
  return %r : tensor<5x3xi32>
}
