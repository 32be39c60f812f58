// Unsigned tensors, cast element by element as torch-mlir does.
//
// CASE odd: N=301
// EXPECT: x / 256
func.func @main(%x: tensor<$Nxui8>) -> tensor<$Nxf32> {
  %empty = tensor.empty() : tensor<$Nxf32>
  %r = linalg.map ins(%x : tensor<$Nxui8>) outs(%empty : tensor<$Nxf32>)
    (%in: ui8) {
      %0 = builtin.unrealized_conversion_cast %in : ui8 to i8
      %1 = arith.uitofp %0 : i8 to f32
      linalg.yield %1 : f32
    }
  %scale = arith.constant dense<0.00390625> : tensor<$Nxf32>
  %scaled = arith.mulf %r, %scale : tensor<$Nxf32>
  return %scaled : tensor<$Nxf32>
}
