// One weight holds those of Q and V. Q's columns get RoPE as their epilogue, and V's update the cache.
//
// CASE token: M=1 K=77 H=3 D=10 R=10 N=50 S=1031
// CASE tokens: M=21 K=72 D=32 R=32 N=120
// INCLUDE: rope
// INPUT x: whole(-3, 4)
// INPUT w: whole(-3, 4)
// LET y: 2 * (x @ w.T + 0.0)
// EXPECT: rope(y[:, :H * D])
// EXPECT: placed(cache, np.s_[9:9 + M], y[:, H * D:])
// SCHEDULE: ^[^\n]*; beside [^\n]*$
// SCHEDULED tokens: (?!gfx)
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<$Nx$Kxf16>, %cos: tensor<$Mx$Rxf32>, %sin: tensor<$Mx$Rxf32>, %cache: tensor<$Sx${N - H * D}xf32> {drykiln.result = 1 : i32}) -> (tensor<$Hx$Mx$Dxf32>, tensor<$Sx${N - H * D}xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<$Mx$Nxf32>
  %sums = linalg.matmul_transpose_b ins(%x, %w : tensor<$Mx$Kxf16>, tensor<$Nx$Kxf16>) outs(%zeros : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %y = arith.addf %sums, %sums : tensor<$Mx$Nxf32>
  %q = tensor.extract_slice %y[0, 0] [$M, ${H * D}] [1, 1] : tensor<$Mx$Nxf32> to tensor<$Mx${H * D}xf32>
  %v = tensor.extract_slice %y[0, ${H * D}] [$M, ${N - H * D}] [1, 1] : tensor<$Mx$Nxf32> to tensor<$Mx${N - H * D}xf32>
  %query = call @rope(%q, %cos, %sin) : (tensor<$Mx${H * D}xf32>, tensor<$Mx$Rxf32>, tensor<$Mx$Rxf32>) -> tensor<$Hx$Mx$Dxf32>
  %new = tensor.insert_slice %v into %cache[9, 0] [$M, ${N - H * D}] [1, 1] : tensor<$Mx${N - H * D}xf32> into tensor<$Sx${N - H * D}xf32>
  return %query, %new : tensor<$Hx$Mx$Dxf32>, tensor<$Sx${N - H * D}xf32>
}
