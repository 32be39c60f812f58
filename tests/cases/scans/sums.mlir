// Running sums along a middle axis, which is contiguous if B is 1. Floats hold whole numbers, so
// the only rounding is that of each 16-bit output.
//
// CASE block: A=3 N=1031 B=1 T=f32 ADD=addf
// CASE no_steps: N=0
// CASE one_step: N=1 B=5
// CASE thread: A=301 N=3
// CASE subgroup: A=37 N=33
// CASE pieces: A=2 N=40009
// CASE columns: A=2 N=37 B=131
// CASE column_pieces: A=1 N=2053 B=3
// CASE dynamic_no_steps: A=?5 N=?0
// CASE dynamic_pieces: A=?2 N=?40009
// CASE dynamic_column_pieces: A=?2 N=?2053 B=?5
// CASE f16: N=20011 T=f16
// CASE bf16: N=1031 B=3 T=bf16
// CASE i8: T=i8 ADD=addi
// CASE i64: A=1 N=20011 T=i64 ADD=addi
// INPUT x: anything() if ADD == 'addi' else whole(-3, 6)
// EXPECT: x.cumsum(1)
// EXPECT: x.sum(1) if N > 1 else start
// SCHEDULE block: scan
// SCHEDULE columns: scan
// SCHEDULE pieces: (?s)\n.*scan
// SCHEDULE column_pieces: (?s)\n.*scan
func.func @main(%x: tensor<$Ax$Nx$Bx$T>, %start: tensor<$Ax$Bx$T>) -> (tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Bx$T>) {
  %empty = tensor.empty() : tensor<$Ax$Nx$Bx$T>
  %r, %last = tm_tensor.scan dimension(1) inclusive(true)
      ins(%x : tensor<$Ax$Nx$Bx$T>)
      outs(%empty, %start : tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Bx$T>) {
  ^bb0(%so_far: $T, %in: $T):
    %0 = arith.$ADD %so_far, %in : $T
    tm_tensor.yield %0 : $T
  } -> tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Bx$T>
  return %r, %last : tensor<$Ax$Nx$Bx$T>, tensor<$Ax$Bx$T>
}
