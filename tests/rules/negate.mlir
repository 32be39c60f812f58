func.func @negate(%x: tensor<5x3xf32>) -> tensor<5x3xf32> {
  %y = arith.negf %x : tensor<5x3xf32>
  return %y : tensor<5x3xf32>
}
