// Products of 8-bit floats, which the tensor cores take as they are from sm_89 on. `wgmma` takes
// them only along K.
//
// CASE e4m3: M=136 N=80 K=272 A=f8E4M3FN B=f8E4M3FN RIGHT=n,k
// CASE mixed: B=f8E5M2
// CASE along_n: RIGHT=k,n
// INPUT a: whole(-7, 8)
// INPUT b: whole(-7, 8)
// INPUT c: whole(1, 99)
// EXPECT: c + a @ (b.T if RIGHT == "n,k" else b)
// KERNELS: 1
// SCHEDULE: mma.sync, staged|wgmma on fp8, TMA|mfma|wmma
// SCHEDULE along_n: mma.sync|mfma|wmma
// ONLY: sm_|gfx
func.func @main(%a: tensor<$Mx$Kx$A>, %b: tensor<${N if RIGHT == "n,k" else K}x${K if RIGHT == "n,k" else N}x$B>, %c: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %r = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> ($RIGHT)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<$Mx$Kx$A>, tensor<${N if RIGHT == "n,k" else K}x${K if RIGHT == "n,k" else N}x$B>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
