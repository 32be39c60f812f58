// tensor.scatter with a matrix of positions: along a middle axis that the updates keep, and along
// the two outer ones, which they drop.
//
// CASE odd: A=5 B=7 C=11 U=3 V=13
// INPUT middle: whole(0, B)
// INPUT outer: whole(0, [A, C])
// EXPECT: scattered(x.swapaxes(0, 1), middle.reshape(-1, 1), planes.reshape(-1, A, C)).swapaxes(0, 1)
// EXPECT: scattered(x.swapaxes(1, 2), outer.reshape(-1, 2), lines.reshape(-1, B)).swapaxes(1, 2)
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Ax$Bx$Cxf32>, %middle: tensor<$Ux$Vx1xindex>, %planes: tensor<$Ux$Vx$Ax1x$Cxf32>, %outer: tensor<$Ux$Vx2xi32>, %lines: tensor<$Ux$Vx$Bxf32>) -> (tensor<$Ax$Bx$Cxf32>, tensor<$Ax$Bx$Cxf32>) {
  %0 = tensor.scatter %planes into %x[%middle] scatter_dims([1]) unique
      : (tensor<$Ux$Vx$Ax1x$Cxf32>, tensor<$Ax$Bx$Cxf32>, tensor<$Ux$Vx1xindex>) -> tensor<$Ax$Bx$Cxf32>
  %1 = tensor.scatter %lines into %x[%outer] scatter_dims([0, 2]) unique
      : (tensor<$Ux$Vx$Bxf32>, tensor<$Ax$Bx$Cxf32>, tensor<$Ux$Vx2xi32>) -> tensor<$Ax$Bx$Cxf32>
  return %0, %1 : tensor<$Ax$Bx$Cxf32>, tensor<$Ax$Bx$Cxf32>
}
