// Slices with strides, of a slice, off the vector alignment, and dropping an axis.
//
// CASE odd: M=23 N=67
// CASE aligned: M=24 N=64
// EXPECT: x[1:22:3, 2:62:2]
// EXPECT: x[1:22:3, 2:62:2][2:7:2, 1:29:4]
// EXPECT: x[4:20, 1:33]
// EXPECT: x[:, 5]
// EXPECT: x[7]
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<7x30xf32>, tensor<3x7xf32>, tensor<16x32xf32>, tensor<$Mxf32>, tensor<$Nxf32>) {
  %strided = tensor.extract_slice %x[1, 2] [7, 30] [3, 2] : tensor<$Mx$Nxf32> to tensor<7x30xf32>
  %nested = tensor.extract_slice %strided[2, 1] [3, 7] [2, 4] : tensor<7x30xf32> to tensor<3x7xf32>
  %shifted = tensor.extract_slice %x[4, 1] [16, 32] [1, 1] : tensor<$Mx$Nxf32> to tensor<16x32xf32>
  %column = tensor.extract_slice %x[0, 5] [$M, 1] [1, 1] : tensor<$Mx$Nxf32> to tensor<$Mxf32>
  %row = tensor.extract_slice %x[7, 0] [1, $N] [1, 1] : tensor<$Mx$Nxf32> to tensor<$Nxf32>
  return %strided, %nested, %shifted, %column, %row : tensor<7x30xf32>, tensor<3x7xf32>, tensor<16x32xf32>, tensor<$Mxf32>, tensor<$Nxf32>
}
