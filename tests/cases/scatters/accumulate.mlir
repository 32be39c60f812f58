// `index_add` and its kin. Floats hold whole numbers, so only a 16-bit result rounds, and once.
//
// CASE sum: N=37 U=523 D=19 T=f32 OP=addf STEP=np.add
// CASE long_runs: N=3 U=17011 D=1
// CASE dynamic: N=?37 U=?2053 D=?3
// CASE dynamic_no_updates: N=?37 U=?0 D=?3
// CASE bf16: N=2 D=3 U=1031 T=bf16
// CASE maximum: N=211 OP=maximumf STEP=maximum
// INPUT x: whole(-9, 10) * 1.0
// INPUT ids: whole(0, N)
// INPUT rows: {'addf': whole(-3, 6), 'maximumf': sprinkle(normal(), 0.1, nan, -0.0), 'muli': whole(0, 99) | 1}[OP]
// EXPECT: scattered(x, ids, rows, eval(STEP))
func.func @main(%x: tensor<$Nx$Dx$T>, %ids: tensor<$Ux1xi64>, %rows: tensor<$Ux$Dx$T>) -> tensor<$Nx$Dx$T> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%rows, %ids : tensor<$Ux$Dx$T>, tensor<$Ux1xi64>)
      outs(%x : tensor<$Nx$Dx$T>) {
  ^bb0(%update: $T, %old: $T):
    %0 = arith.$OP %update, %old : $T
    tm_tensor.yield %0 : $T
  } -> tensor<$Nx$Dx$T>
  return %r : tensor<$Nx$Dx$T>
}
