// Equal weights on one value, over many keys. Every rounding of the sum goes the same way.
//
// CASE dynamic: Q=5 S=?50021
// INPUT q: 0
// INPUT v: 0.1
// EXPECT: np.broadcast_to(v.mean(0), (Q, 8))
// TOLERANCE: 2e-5
// ONLY: (?!cpu)
// NEEDS: libdevice
func.func @main(%q: tensor<$Qx8xf32>, %k: tensor<$Sx8xf32>, %v: tensor<$Sx8xf32>) -> tensor<$Qx8xf32> {
  %r = tm_tensor.attention ins(%q, %k, %v : tensor<$Qx8xf32>, tensor<$Sx8xf32>, tensor<$Sx8xf32>) outs(%q : tensor<$Qx8xf32>) -> tensor<$Qx8xf32>
  return %r : tensor<$Qx8xf32>
}
