// Quotients of sizes that look as if they cancel, and do not: they round, or their dividend is negative.
//
// CASE odd: M=?7 N=?37
// CASE one: M=?1 N=?1
// EXPECT: [N // M * M, (M * N + M - 1) // M, int((M - N) / 4), np.fmod(M - N, 4), -((N - M) // 4), (M - N) % 2**64 % M, min(M * N, N + 5) // N]
func.func @main(%like: tensor<$Mx$Nxi8>) -> tensor<7xindex> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %area = arith.muli $M, $N : index
  %gap = arith.subi $M, $N : index
  %0 = arith.divsi $N, $M : index
  %rounded = arith.muli %0, $M : index
  %1 = arith.addi %area, $M : index
  %2 = arith.subi %1, %c1 : index
  %cancelled = arith.divui %2, $M : index
  %truncated = arith.divsi %gap, %c4 : index
  %remainder = arith.remsi %gap, %c4 : index
  %ceiling = arith.ceildivsi %gap, %c4 : index
  %unsigned = arith.remui %gap, $M : index
  %3 = arith.addi $N, %c5 : index
  %4 = arith.minsi %area, %3 : index
  %least = arith.divsi %4, $N : index
  %r = tensor.from_elements %rounded, %cancelled, %truncated, %remainder, %ceiling, %unsigned, %least : tensor<7xindex>
  return %r : tensor<7xindex>
}
