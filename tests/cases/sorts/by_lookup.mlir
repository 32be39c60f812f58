// The comparator reads its keys from a table, so it must see only real elements. None is 0, which
// would read before the table.
//
// CASE odd: N=211
// INPUT ids: whole(1, 38)
// INPUT table: whole(-9, 10)
// EXPECT: ids[ranking(table[ids - 1], 0)]
// ONLY: (?!vulkan)
func.func @main(%ids: tensor<$Nxindex>, %table: tensor<37xi32>) -> tensor<$Nxindex> {
  %c1 = arith.constant 1 : index
  %r = tm_tensor.sort dimension(0)
      outs(%ids : tensor<$Nxindex>) {
  ^bb0(%a: index, %b: index):
    %i = arith.subi %a, %c1 : index
    %j = arith.subi %b, %c1 : index
    %0 = tensor.extract %table[%i] : tensor<37xi32>
    %1 = tensor.extract %table[%j] : tensor<37xi32>
    %2 = arith.cmpi slt, %0, %1 : i32
    tm_tensor.yield %2 : i1
  } -> tensor<$Nxindex>
  return %r : tensor<$Nxindex>
}
