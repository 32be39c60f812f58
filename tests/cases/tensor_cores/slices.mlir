// Operands cut from larger tensors. The NaNs around them must not reach the tail of a tile.
//
// CASE aligned: O=8
// CASE misaligned: O=3
// INPUT x: placed(np.full(shape, nan), np.s_[2:39, O : O + 40], normal()[2:39, :40])
// INPUT y: placed(np.full(shape, nan), np.s_[1:41, O : O + 24], normal()[1:41, :24])
// EXPECT: x[2:39, O : O + 40] @ y[1:41, O : O + 24]
// TOLERANCE: 2e-5
// SCHEDULE aligned: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
func.func @main(%x: tensor<80x128xf16>, %y: tensor<80x128xf16>) -> tensor<37x24xf32> {
  %zero = arith.constant 0.0 : f32
  %a = tensor.extract_slice %x[2, $O] [37, 40] [1, 1] : tensor<80x128xf16> to tensor<37x40xf16>
  %b = tensor.extract_slice %y[1, $O] [40, 24] [1, 1] : tensor<80x128xf16> to tensor<40x24xf16>
  %r_empty = tensor.empty() : tensor<37x24xf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<37x24xf32>) -> tensor<37x24xf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<37x40xf16>, tensor<40x24xf16>)
      outs(%r_init : tensor<37x24xf32>) -> tensor<37x24xf32>
  return %r : tensor<37x24xf32>
}
