func.func @main(%x: tensor<37xf32>) -> tensor<37xf32> {
  %y = math.tan %x : tensor<37xf32>
  return %y : tensor<37xf32>
}
