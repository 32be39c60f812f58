// linalg.pack with padding and permuted tiles.
//
// CASE padded: M=29 N=45
// CASE exact: M=32 N=48
// LET tiles: np.pad(x, ((0, -M % 8), (0, -N % 4)), constant_values=7).reshape(-(-M // 8), 8, -1, 4)
// EXPECT: tiles.transpose(2, 0, 1, 3)
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<${(N + 3) // 4}x${(M + 7) // 8}x8x4xf32> {
  %seven = arith.constant 7.0 : f32
  %empty = tensor.empty() : tensor<${(N + 3) // 4}x${(M + 7) // 8}x8x4xf32>
  %r = linalg.pack %x padding_value(%seven : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [8, 4] into %empty : tensor<$Mx$Nxf32> -> tensor<${(N + 3) // 4}x${(M + 7) // 8}x8x4xf32>
  return %r : tensor<${(N + 3) // 4}x${(M + 7) // 8}x8x4xf32>
}
