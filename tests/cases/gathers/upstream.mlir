// tensor.gather with a matrix of positions: along a middle axis that the result keeps, and along
// the two outer ones, which it drops.
//
// CASE odd: A=5 B=7 C=11 U=3 V=13
// CASE dynamic: A=?5 B=?7 U=?3
// INPUT middle: whole(0, B)
// INPUT outer: whole(0, [A, C])
// EXPECT: x[:, middle].transpose(1, 2, 0, 3, 4)
// EXPECT: x[outer[..., 0], :, outer[..., 1]]
func.func @main(%x: tensor<$Ax$Bx$Cxf32>, %middle: tensor<$Ux$Vx1xindex>, %outer: tensor<$Ux$Vx2xi32>) -> (tensor<$Ux$Vx$Ax1x$Cxf32>, tensor<$Ux$Vx$Bxf32>) {
  %planes = tensor.gather %x[%middle] gather_dims([1]) : (tensor<$Ax$Bx$Cxf32>, tensor<$Ux$Vx1xindex>) -> tensor<$Ux$Vx$Ax1x$Cxf32>
  %lines = tensor.gather %x[%outer] gather_dims([0, 2]) : (tensor<$Ax$Bx$Cxf32>, tensor<$Ux$Vx2xi32>) -> tensor<$Ux$Vx$Bxf32>
  return %planes, %lines : tensor<$Ux$Vx$Ax1x$Cxf32>, tensor<$Ux$Vx$Bxf32>
}
