// Integer weights with a scale for each G of them, in four spellings. Every sum is exact, so each
// weight must be rounded just as the program rounds it. With AT=k,n the weights lie along N.
//
// CASE i4: M=1 N=48 K=256 G=128 T=bf16 W=i4 SIGN=si AT=n,k
// CASE u4: M=11 N=64 K=160 G=32 T=f16 SIGN=ui AT=k,n
// CASE i8: M=5 N=37 K=192 G=192 T=bf16 W=i8 SIGN=si AT=n,k
// CASE u8: M=19 N=40 K=135 G=15 SIGN=ui
// INPUT x: among(-1, 0, 0, 0, 1)
// INPUT scale: uniform(1, 2)
// INPUT bias: uniform(1, 2)
// LET read: (lambda q: unsigned(q, W)) if SIGN == "ui" else (lambda q: q)
// LET q: read(w if AT == "n,k" else w.T).astype(float)
// LET s: np.repeat(scale, G, 1)
// EXPECT: x @ cast(q * s, T).T
// EXPECT: x @ cast(cast(q - np.repeat(read(zero), G, 1), T) * s, T).T
// EXPECT: x @ cast((q - 8) * s, T).T
// EXPECT: x @ cast(cast(q * s + np.repeat(bias, G, 1), "f32"), T).T
// KERNELS: 4
// SCHEDULE: skinny
// ONLY u8: sm_|gfx
!weights = tensor<${K if AT == "k,n" else N}x${N if AT == "k,n" else K}x$W>
!groups = tensor<$Nx${K // G}x$T>
!real = tensor<$Nx$Kx$T>
!result = tensor<$Mx$Nxf32>
#group = affine_map<(n, k) -> (n, k floordiv $G)>
#same = affine_map<(n, k) -> (n, k)>
func.func @main(%x: tensor<$Mx$Kx$T>, %w: tensor<${K if AT == "k,n" else N}x${N if AT == "k,n" else K}x$W>, %scale: tensor<$Nx${K // G}x$T>, %bias: tensor<$Nx${K // G}x$T>, %zero: tensor<$Nx${K // G}x$W>)
    -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %eight = arith.constant 8.0 : f32
  %room = tensor.empty() : !real
  %real:4 = linalg.generic {indexing_maps = [affine_map<(n, k) -> ($AT)>, #group, #group, #group, #same, #same, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%w, %scale, %bias, %zero : !weights, !groups, !groups, tensor<$Nx${K // G}x$W>) outs(%room, %room, %room, %room : !real, !real, !real, !real) {
  ^bb0(%q: $W, %s: $T, %b: $T, %z: $W, %o0: $T, %o1: $T, %o2: $T, %o3: $T):
    %number = arith.${SIGN}tofp %q : $W to $T
    %plain = arith.mulf %number, %s : $T

    %q32 = arith.ext$SIGN %q : $W to i32
    %z32 = arith.ext$SIGN %z : $W to i32
    %difference = arith.subi %q32, %z32 : i32
    %centred = arith.sitofp %difference : i32 to $T
    %from_zero_point = arith.mulf %centred, %s : $T

    %wide = arith.${SIGN}tofp %q : $W to f32
    %wide_s = arith.extf %s : $T to f32
    %moved = arith.subf %wide, %eight : f32
    %scaled = arith.mulf %moved, %wide_s : f32
    %rounded_once = arith.truncf %scaled : f32 to $T

    %wide_b = arith.extf %b : $T to f32
    %unbiased = arith.mulf %wide, %wide_s : f32
    %sum = arith.addf %unbiased, %wide_b : f32
    %biased = arith.truncf %sum : f32 to $T
    linalg.yield %plain, %from_zero_point, %rounded_once, %biased : $T, $T, $T, $T
  } -> (!real, !real, !real, !real)
  %nothing = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<$Mx$Nxf32>
  %zeros = linalg.fill ins(%nothing : f32) outs(%empty : !result) -> !result
  %r0 = linalg.matmul_transpose_b ins(%x, %real#0 : tensor<$Mx$Kx$T>, !real) outs(%zeros : !result) -> !result
  %r1 = linalg.matmul_transpose_b ins(%x, %real#1 : tensor<$Mx$Kx$T>, !real) outs(%zeros : !result) -> !result
  %r2 = linalg.matmul_transpose_b ins(%x, %real#2 : tensor<$Mx$Kx$T>, !real) outs(%zeros : !result) -> !result
  %r3 = linalg.matmul_transpose_b ins(%x, %real#3 : tensor<$Mx$Kx$T>, !real) outs(%zeros : !result) -> !result
  return %r0, %r1, %r2, %r3 : !result, !result, !result, !result
}
