// `x[ids] = rows`. The last write wins, though torch-mlir calls any such indices unique. The
// destination is also a result, and must be as it was.
//
// CASE repeats: N=37 U=211 D=19 T=f32 I=i64
// CASE no_updates: U=0
// CASE one_update: U=1
// CASE dynamic: N=?37 U=?67 D=?5
// CASE dynamic_nothing: N=?0 U=?0 D=?5
// CASE i8: T=i8 I=i8
// CASE i1: T=i1 I=index
// INPUT ids: whole(0, max(N, 1))
// EXPECT: scattered(x, ids, rows)
// EXPECT: x
// SCHEDULE repeats: scatter
func.func @main(%x: tensor<$Nx$Dx$T>, %ids: tensor<$Ux1x$I>, %rows: tensor<$Ux$Dx$T>) -> (tensor<$Nx$Dx$T>, tensor<$Nx$Dx$T>) {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
      ins(%rows, %ids : tensor<$Ux$Dx$T>, tensor<$Ux1x$I>)
      outs(%x : tensor<$Nx$Dx$T>) {
  ^bb0(%update: $T, %old: $T):
    tm_tensor.yield %update : $T
  } -> tensor<$Nx$Dx$T>
  return %r, %x : tensor<$Nx$Dx$T>, tensor<$Nx$Dx$T>
}
