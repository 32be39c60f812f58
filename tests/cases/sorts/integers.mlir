// One operand, with the extremes of its type, which no filler of a tile may displace.
//
// CASE i32: N=2053 T=i32 IS=slt
// CASE i8: N=211 T=i8 IS=uge
// CASE i1: N=67 T=i1 IS=ult
// INPUT x: sprinkle(anything(), 0.2, 0, -1, 2 ** (int(T[1:]) - 1) - 1, -2 ** (int(T[1:]) - 1))
// EXPECT: np.sort(unsigned(x, T) if IS == 'uge' else x)[::-1 if 'g' in IS else 1]
func.func @main(%x: tensor<$Nx$T>) -> tensor<$Nx$T> {
  %r = tm_tensor.sort dimension(0)
      outs(%x : tensor<$Nx$T>) {
  ^bb0(%a: $T, %b: $T):
    %0 = arith.cmpi $IS, %a, %b : $T
    tm_tensor.yield %0 : i1
  } -> tensor<$Nx$T>
  return %r : tensor<$Nx$T>
}
