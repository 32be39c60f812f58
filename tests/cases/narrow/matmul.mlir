// A sum of 8-bit floats is taken in f32 and rounded once, and one of 4-bit integers wraps.
//
// CASE e4m3: M=19 N=37 K=45 A=f8E4M3FN B=f8E4M3FN T=f32
// CASE e5m2_fnuz: A=f8E5M2FNUZ B=f8E5M2FNUZ T=f8E5M2FNUZ
// CASE mixed: M=32 N=64 K=128 A=f16 B=f8E5M2
// CASE i4: A=i4 B=i4 T=i4
// CASE i4_by_i8: M=32 N=64 K=128 A=i8 B=i4 T=i32
// CASE i4_vector: M=1 N=8448 K=256 A=i8 B=i4 T=i32
// CASE i4_dynamic: M=?5 N=?7 K=?9 A=i4 B=i4 T=i32
// INPUT x: whole(-7, 8)
// INPUT y: whole(-7, 8)
// INPUT start: whole(1, 8)
// EXPECT: start + x @ y
// SCHEDULE e4m3: mma|mfma|cooperative
// SCHEDULE mixed: mma|mfma|cooperative
// MOVES i4_vector: K * N * 0.7
func.func @main(%x: tensor<$Mx$Kx$A>, %y: tensor<$Kx$Nx$B>, %start: tensor<$Mx$Nx$T>) -> tensor<$Mx$Nx$T> {
  %r = linalg.matmul ins(%x, %y : tensor<$Mx$Kx$A>, tensor<$Kx$Nx$B>)
      outs(%start : tensor<$Mx$Nx$T>) -> tensor<$Mx$Nx$T>
  return %r : tensor<$Mx$Nx$T>
}
