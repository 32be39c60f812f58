// A projection whose 16-bit result is stored head by head, as TMA does from shared memory. Its
// epilogue divides by the sums, so a check would fail on the zeros that TMA gives past the edge.
//
// CASE odd: M=251 H=3 D=64 K=72
// CASE narrow_heads: M=77 H=5 D=8
// CASE pairs: M=2298 H=8 D=256 K=8
// INPUT x: whole(1, 3)
// INPUT w: whole(1, 3)
// LET y: np.einsum("mk,hdk->hmd", x, w)
// EXPECT: y + 1000 // y
// KERNELS: 1
// SCHEDULE: mma.* stages|mfma|wmma
// SCHEDULE odd: mma.sync|TMA stores|mfma|wmma
// SCHEDULE pairs: mma.sync|multicast, TMA stores|mfma|wmma
// ONLY: sm_|gfx
#x = affine_map<(h, m, d, k) -> (m, k)>
#w = affine_map<(h, m, d, k) -> (h, d, k)>
#y = affine_map<(h, m, d, k) -> (h, m, d)>
#each = affine_map<(h, m, d) -> (h, m, d)>
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<$Hx$Dx$Kxf16>) -> tensor<$Hx$Mx$Dxi16> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<$Hx$Mx$Dxf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<$Hx$Mx$Dxf32>) -> tensor<$Hx$Mx$Dxf32>
  %y = linalg.contract indexing_maps = [#x, #w, #y]
      ins(%x, %w : tensor<$Mx$Kxf16>, tensor<$Hx$Dx$Kxf16>) outs(%zeros : tensor<$Hx$Mx$Dxf32>) -> tensor<$Hx$Mx$Dxf32>
  %out = tensor.empty() : tensor<$Hx$Mx$Dxi16>
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%y : tensor<$Hx$Mx$Dxf32>) outs(%out : tensor<$Hx$Mx$Dxi16>) {
  ^bb0(%sum: f32, %o: i16):
    %thousand = arith.constant 1000 : i16
    %whole = arith.fptosi %sum : f32 to i16
    %quotient = arith.divsi %thousand, %whole : i16
    %both = arith.addi %whole, %quotient : i16
    linalg.yield %both : i16
  } -> tensor<$Hx$Mx$Dxi16>
  return %r : tensor<$Hx$Mx$Dxi16>
}
