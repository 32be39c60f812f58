// Products large enough that operands with odd or dynamic rows are first copied into aligned
// ones.
//
// CASE odd: M=371 N=373 K=379
// CASE dynamic: M=?37 N=?67 K=?101
// CASE dynamic_no_k: M=?5 N=?7 K=?0
// INPUT a: sprinkle(whole(-4, 5), 1e-4, inf)
// INPUT b: whole(1, 5)
// EXPECT: a @ b
// EXPECT: p.astype(float) @ q
// SCHEDULE: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
func.func @main(%a: tensor<$Mx$Kxf16>, %b: tensor<$Kx$Nxf16>, %p: tensor<$Mx$Kxi8>, %q: tensor<$Kx$Nxi8>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>) {
  %zero = arith.constant 0.0 : f32
  %zero_i32 = arith.constant 0 : i32
  %halves_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %halves_init = linalg.fill ins(%zero : f32) outs(%halves_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %halves = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kxf16>, tensor<$Kx$Nxf16>)
      outs(%halves_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %bytes_empty = tensor.empty() : tensor<$Mx$Nxi32>
  %bytes_init = linalg.fill ins(%zero_i32 : i32) outs(%bytes_empty : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  %bytes = linalg.matmul
      ins(%p, %q : tensor<$Mx$Kxi8>, tensor<$Kx$Nxi8>)
      outs(%bytes_init : tensor<$Mx$Nxi32>) -> tensor<$Mx$Nxi32>
  return %halves, %bytes : tensor<$Mx$Nxf32>, tensor<$Mx$Nxi32>
}
