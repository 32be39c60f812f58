// Wrapping arithmetic and bit operations in every integer type, with results that show an
// intermediate kept too wide.
//
// CASE i8: N=1031 T=i8
// CASE i16: T=i16
// CASE i32: T=i32
// CASE i64: T=i64
// CASE i8_aligned: N=2048
// CASE i16_aligned: N=2048 T=i16
// INPUT d: among(-7, -3, 2, 3, 5, 100)
// INPUT s: whole(0, int(T[1:]))
// LET sum: cast(x + y, T)
// EXPECT: (sum - np.fmod(sum, d)) // d
// EXPECT: np.fmod(cast(x * y, T), d)
// EXPECT: sum // d
// EXPECT: unsigned(sum, T) // unsigned(d, T) ^ unsigned(x, T) % unsigned(d, T)
// EXPECT: (x << s) ^ (sum >> s)
// EXPECT: unsigned(sum, T) >> unsigned(s, T)
// EXPECT: np.maximum(sum, y) - np.minimum(unsigned(x, T), unsigned(y, T)).astype(int)
// EXPECT: (sum < y) ^ (unsigned(x, T) >= unsigned(y, T))
// KERNELS: 1
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$T>, %y: tensor<$Nx$T>, %d: tensor<$Nx$T>, %s: tensor<$Nx$T>) -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nxi1>) {
  %quotient_empty = tensor.empty() : tensor<$Nx$T>
  %less_empty = tensor.empty() : tensor<$Nxi1>
  %quotient, %remainder, %floor, %unsigned, %shifted, %logical, %extremes, %less = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %y, %d, %s : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>)
      outs(%quotient_empty, %quotient_empty, %quotient_empty, %quotient_empty, %quotient_empty, %quotient_empty, %quotient_empty, %less_empty : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nxi1>) {
  ^bb0(%in0: $T, %in1: $T, %in2: $T, %in3: $T, %out0: $T, %out1: $T, %out2: $T, %out3: $T, %out4: $T, %out5: $T, %out6: $T, %out7: i1):
    %0 = arith.addi %in0, %in1 : $T
    %1 = arith.divsi %0, %in2 : $T
    %2 = arith.muli %in0, %in1 : $T
    %3 = arith.remsi %2, %in2 : $T
    %4 = arith.floordivsi %0, %in2 : $T
    %5 = arith.divui %0, %in2 : $T
    %6 = arith.remui %in0, %in2 : $T
    %7 = arith.xori %5, %6 : $T
    %8 = arith.shli %in0, %in3 : $T
    %9 = arith.shrsi %0, %in3 : $T
    %10 = arith.xori %8, %9 : $T
    %11 = arith.shrui %0, %in3 : $T
    %12 = arith.maxsi %0, %in1 : $T
    %13 = arith.minui %in0, %in1 : $T
    %14 = arith.subi %12, %13 : $T
    %15 = arith.cmpi slt, %0, %in1 : $T
    %16 = arith.cmpi uge, %in0, %in1 : $T
    %17 = arith.xori %15, %16 : i1
    linalg.yield %1, %3, %4, %7, %10, %11, %14, %17 : $T, $T, $T, $T, $T, $T, $T, i1
  } -> (tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nxi1>)
  return %quotient, %remainder, %floor, %unsigned, %shifted, %logical, %extremes, %less : tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nx$T>, tensor<$Nxi1>
}
