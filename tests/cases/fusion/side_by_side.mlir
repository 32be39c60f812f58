// Products of one input share a launch, whatever their widths and epilogues. So do two counters.
// A check in the second product names its own line.
//
// CASE token: M=1 K=72 H=3 D=24 LEAST=1
// CASE tokens: M=?137
// CASE failing: M=1 LEAST=0
// INCLUDE: linear
// INPUT u: whole(-3, 4)
// INPUT divisors: LEAST + np.arange(D) % 5
// INPUT steps: 7
// INPUT calls: 11
// EXPECT: steps + steps
// EXPECT: x @ w.T + 0.0
// EXPECT: np.trunc(x @ u.T / divisors)
// EXPECT: calls * calls
// SCHEDULE: (rows|contraction).*; beside (rows|contraction).*\nelementwise.*; beside elementwise
// SCHEDULED tokens: (?!gfx)
// FAILS failing: division by zero
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<${H * D}x$Kxf16>, %u: tensor<$Dx$Kxf16>, %divisors: tensor<$Dxi32>, %steps: tensor<i32> {drykiln.result = 0 : i32}, %calls: tensor<i32>) -> (tensor<i32>, tensor<$Mx${H * D}xf32>, tensor<$Mx$Dxi32>, tensor<i32>) {
  %more_steps = arith.addi %steps, %steps : tensor<i32>
  %wide = call @linear(%x, %w) : (tensor<$Mx$Kxf16>, tensor<${H * D}x$Kxf16>) -> tensor<$Mx${H * D}xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<$Mx$Dxf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<$Mx$Dxf32>) -> tensor<$Mx$Dxf32>
  %narrow = linalg.matmul_transpose_b ins(%x, %u : tensor<$Mx$Kxf16>, tensor<$Dx$Kxf16>) outs(%zeros : tensor<$Mx$Dxf32>) -> tensor<$Mx$Dxf32>
  %whole = arith.fptosi %narrow : tensor<$Mx$Dxf32> to tensor<$Mx$Dxi32>
  %divided = linalg.generic {indexing_maps = [affine_map<(m, d) -> (d)>, affine_map<(m, d) -> (m, d)>], iterator_types = ["parallel", "parallel"]}
      ins(%divisors : tensor<$Dxi32>) outs(%whole : tensor<$Mx$Dxi32>) {
  ^bb0(%divisor: i32, %sum: i32):
    %0 = arith.divsi %sum, %divisor : i32 // fails here
    linalg.yield %0 : i32
  } -> tensor<$Mx$Dxi32>
  %more_calls = arith.muli %calls, %calls : tensor<i32>
  return %more_steps, %wide, %divided, %more_calls : tensor<i32>, tensor<$Mx${H * D}xf32>, tensor<$Mx$Dxi32>, tensor<i32>
}
