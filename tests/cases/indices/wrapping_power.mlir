// A product of sizes wraps as any integer does, if it is not itself used as a size.
//
// CASE dynamic: N=?100003
// EXPECT: [np.int64(N) * N * N * N, np.int64(N) * N * N * N < 0, np.int64(N) << 47 >> 47]
func.func @main(%x: tensor<$Nxi8>) -> tensor<3xi64> {
  %zero = arith.constant 0 : i64
  %shift = arith.constant 47 : i64
  %n = arith.index_cast $N : index to i64
  %square = arith.muli %n, %n : i64
  %fourth = arith.muli %square, %square : i64
  %0 = arith.cmpi slt, %fourth, %zero : i64
  %is_negative = arith.extui %0 : i1 to i64
  %1 = arith.shli %n, %shift : i64
  %low_bits = arith.shrsi %1, %shift : i64
  %r = tensor.from_elements %fourth, %is_negative, %low_bits : tensor<3xi64>
  return %r : tensor<3xi64>
}
