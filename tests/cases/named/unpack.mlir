// linalg.unpack, dropping the padding of the last tiles.
//
// CASE padded: M=29 N=45
// EXPECT: x.transpose(0, 3, 1, 2).reshape(32, 48)[:M, :N]
func.func @main(%x: tensor<4x12x4x8xf32>) -> tensor<$Mx$Nxf32> {
  %empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r = linalg.unpack %x inner_dims_pos = [1, 0] inner_tiles = [4, 8] into %empty : tensor<4x12x4x8xf32> -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
