// Weights of 4 bits, with a scale for each group of them, are read as they lie: half a byte each,
// in wide loads, by the product's own kernel. There is no cache, so MOVES counts x for each tile of them.
//
// CASE vector: M=1 N=64 K=1024 G=128 T=bf16
// CASE pair: M=2
// CASE tiles: M=16
// CASE large: M=64 N=1024 K=1024 T=f16
// CASE prefill: M=256 N=128 K=256
// CASE odd: M=19 N=37 K=45 G=15 T=f16
// CASE dynamic: M=?5 N=40 K=256
// INPUT x: whole(-4, 5)
// INPUT scale: among(0.5, 1, 2)
// EXPECT: x @ (w * np.repeat(scale, G, axis=1)).T
// ONLY large: sm_|gfx
// ONLY prefill: sm_|gfx
// KERNELS: 1
// KERNELS dynamic: 2
// MOVES vector: N * K * (0.5 + 2 + 1 / 8) + 4096
// SCHEDULE tiles: skinny
ml_program.global private @w(#ml_program.extern : tensor<$Nx$Kxi4>) : tensor<$Nx$Kxi4>

#same = affine_map<(n, k) -> (n, k)>
#group = affine_map<(n, k) -> (n, k floordiv $G)>
func.func @main(%x: tensor<$Mx$Kx$T>, %scale: tensor<$Nx${K // G}x$T>) -> tensor<$Mx$Nxf32> {
  %w = ml_program.global_load_const @w : tensor<$Nx$Kxi4>
  %room = tensor.empty() : tensor<$Nx$Kx$T>
  %real = linalg.generic {indexing_maps = [#same, #group, #same], iterator_types = ["parallel", "parallel"]}
      ins(%w, %scale : tensor<$Nx$Kxi4>, tensor<$Nx${K // G}x$T>) outs(%room : tensor<$Nx$Kx$T>) {
  ^bb0(%q: i4, %s: $T, %out: $T):
    %number = arith.sitofp %q : i4 to $T
    %scaled = arith.mulf %number, %s : $T
    linalg.yield %scaled : $T
  } -> tensor<$Nx$Kx$T>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<$Mx$Nxf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul_transpose_b ins(%x, %real : tensor<$Mx$Kx$T>, tensor<$Nx$Kx$T>)
      outs(%zeros : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
