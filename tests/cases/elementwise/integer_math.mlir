// Bit counts, absolute values, powers and division that rounds up.
//
// CASE i32: N=263 T=i32
// CASE i8: T=i8
// CASE i64: T=i64
// INPUT x: sprinkle(anything() >> whole(64 - int(T[1:]), 64), 0.1, 0, 1, -1)
// INPUT n: whole(0, 6)
// LET bits: [f"{v:0{T[1:]}b}" for v in unsigned(x, T)]
// EXPECT: [b.count("1") for b in bits]
// EXPECT: [len(b) - len(b.lstrip("0")) for b in bits]
// EXPECT: [len(b) - len(b.rstrip("0")) for b in bits]
// EXPECT: np.abs(x)
// EXPECT: x ** n
// EXPECT: x // 7 + (x % 7 != 0)
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %n: tensor<$Nx$T>) -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  %c7 = arith.constant 7 : $T
  %ones_empty = tensor.empty() : tensor<$Nx$T>
  %ones, %leading, %trailing, %absolute, %power, %ceiling = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %n : tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%ones_empty, %ones_empty, %ones_empty, %ones_empty, %ones_empty, %ones_empty : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>) {
  ^bb0(%in0: $T, %in1: $T, %out0: $T, %out1: $T, %out2: $T, %out3: $T, %out4: $T, %out5: $T):
    %0 = math.ctpop %in0 : $T
    %1 = math.ctlz %in0 : $T
    %2 = math.cttz %in0 : $T
    %3 = math.absi %in0 : $T
    %4 = math.ipowi %in0, %in1 : $T
    %5 = arith.ceildivsi %in0, %c7 : $T
    linalg.yield %0, %1, %2, %3, %4, %5 : $T, $T, $T, $T, $T, $T
  } -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>)
  return %ones, %leading, %trailing, %absolute, %power, %ceiling : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>
}
