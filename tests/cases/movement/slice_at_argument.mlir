// A slice whose offset, size and stride are arguments.
//
// CASE odd: O=3 L=?17 S=2
// CASE contiguous: O=1 L=?32 S=1
// CASE empty: L=?0
// INPUT offset: O
// INPUT size: L
// INPUT step: S
// EXPECT: x[2:6, O : O + L * S : S]
func.func @main(%x: tensor<8x64xf32>, %offset: index, %size: index, %step: index) -> tensor<4x$Lxf32> {
  %r = tensor.extract_slice %x[2, %offset] [4, %size] [1, %step] : tensor<8x64xf32> to tensor<4x$Lxf32>
  return %r : tensor<4x$Lxf32>
}
