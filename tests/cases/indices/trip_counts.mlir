// Loops whose bounds, steps or spans pass 32 bits. Some never run, though their low words would.
//
// CASE i64: T=i64 BASE=4294967296 STEP=1
// CASE index: T=index
// CASE long_steps: STEP=3000000019
// CASE long_span: BASE=4611686018427387904 STEP=2305843009213693951
// CASE i32: T=i32 BASE=1073741824 STEP=536870911
// INPUT low: among(-BASE, 0, BASE) + whole(-5, 6)
// INPUT high: among(-BASE, *([0, BASE] if STEP > 1 else [])) + whole(-5, 6)
// INPUT step: STEP
// LET trips: [range(a, b, STEP) for a, b in zip(low.tolist(), high.tolist())]
// EXPECT: [len(each) for each in trips]
// EXPECT: [each[-1] if each else 0 for each in trips]
func.func @main(%low: tensor<131x$T>, %high: tensor<131x$T>, %step: $T) -> (tensor<131x$T>, tensor<131x$T>) {
  %zero = arith.constant 0 : $T
  %one = arith.constant 1 : $T
  %counts, %lasts = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%low, %high : tensor<131x$T>, tensor<131x$T>)
      outs(%low, %low : tensor<131x$T>, tensor<131x$T>) {
  ^bb0(%from: $T, %to: $T, %out0: $T, %out1: $T):
    %0:2 = scf.for %k = %from to %to step %step iter_args(%count = %zero, %last = %zero) -> ($T, $T) : $T {
      %1 = arith.addi %count, %one : $T
      scf.yield %1, %k : $T, $T
    }
    linalg.yield %0#0, %0#1 : $T, $T
  } -> (tensor<131x$T>, tensor<131x$T>)
  return %counts, %lasts : tensor<131x$T>, tensor<131x$T>
}
