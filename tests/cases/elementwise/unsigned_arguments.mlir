// Unsigned tensors, cast to and from signless ones as StableHLO's lowering does.
//
// CASE odd: N=301
// EXPECT: x // 3
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxui8>) -> tensor<$Nxui8> {
  %c3 = arith.constant 3 : i8
  %bits = builtin.unrealized_conversion_cast %x : tensor<$Nxui8> to tensor<$Nxi8>
  %third_empty = tensor.empty() : tensor<$Nxi8>
  %third = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%bits : tensor<$Nxi8>)
      outs(%third_empty : tensor<$Nxi8>) {
  ^bb0(%in: i8, %out: i8):
    %0 = arith.divui %in, %c3 : i8
    linalg.yield %0 : i8
  } -> tensor<$Nxi8>
  %r = builtin.unrealized_conversion_cast %third : tensor<$Nxi8> to tensor<$Nxui8>
  return %r : tensor<$Nxui8>
}
