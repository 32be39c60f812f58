// The producer gives the consumer's starting value.
!a = tensor<?x?xi32> // 11x7
!b = tensor<?x?xi32> // 7x5
!c = tensor<?x?xi32> // 11x5

func.func @main(%a: !a, %b: !b, %c: !c) -> !c {
  %doubled = linalg.add ins(%c, %c : !c, !c) outs(%c : !c) -> !c
  %ab = linalg.matmul {consumer} ins(%a, %b : !a, !b) outs(%doubled : !c) -> !c
  return %ab : !c
}
