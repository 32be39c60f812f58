// A large product with dynamic rows has a kernel for each band of them, and a call launches one:
// the start is added once, in place. A small product has one kernel.
//
// CASE few: M=?16 N=2048 K=512
// CASE some: M=?17
// CASE small: M=?5 N=64 K=256
// INPUT x: whole(-4, 5)
// INPUT w: whole(-4, 5)
// INPUT start: whole(1, 9)
// EXPECT: start + x @ w.T
// KERNELS: 4
// KERNELS small: 1
// SCHEDULE few: skinny.*for up to 16 rows\n.*for 17 to 128 rows\n.*for 129 to 512 rows\n.*for 513 rows or more
// ONLY some: sm_|gfx
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<$Nx$Kxf16>, %start: tensor<$Mx$Nxf32> {drykiln.result = 0 : i32}) -> tensor<$Mx$Nxf32> {
  %r = linalg.matmul_transpose_b ins(%x, %w : tensor<$Mx$Kxf16>, tensor<$Nx$Kxf16>) outs(%start : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
