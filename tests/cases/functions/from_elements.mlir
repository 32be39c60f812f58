// A tensor assembled from an argument, a constant and elements of another, and one element
// replaced.
//
// EXPECT: [[s, x[4]], [2, x[1]]]
// EXPECT: placed(x, 1, s)
func.func @main(%x: tensor<5xf32>, %s: f32) -> (tensor<2x2xf32>, tensor<5xf32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %two = arith.constant 2.0 : f32
  %second = tensor.extract %x[%c1] : tensor<5xf32>
  %last = tensor.extract %x[%c4] : tensor<5xf32>
  %assembled = tensor.from_elements %s, %last, %two, %second : tensor<2x2xf32>
  %replaced = tensor.insert %s into %x[%c1] : tensor<5xf32>
  return %assembled, %replaced : tensor<2x2xf32>, tensor<5xf32>
}
