// The second product comes back to each tile of the first, which is used later too.
!a = tensor<?x?xi32> // 11x7
!b = tensor<?x?xi32> // 7x7

func.func @main(%a: !a, %b: !b) -> !a {
  %ab = linalg.matmul ins(%a, %b : !a, !b) outs(%a : !a) -> !a
  %abb = linalg.matmul {consumer} ins(%ab, %b : !a, !b) outs(%a : !a) -> !a
  %sum = linalg.add ins(%ab, %abb : !a, !a) outs(%a : !a) -> !a
  return %sum : !a
}
