// One index out of range, of either tensor.gather or tensor.scatter.
//
// CASE gather: READ=31 WRITTEN=0
// CASE scatter: READ=0 WRITTEN=-1
// INPUT from: placed(whole(0, 31), 17, int(READ))
// INPUT to: placed(np.arange(23)[:, None], 17, int(WRITTEN))
// FAILS: out of (range|bounds)
func.func @main(%x: tensor<31x8xf32>, %from: tensor<23x1xi32>, %to: tensor<23x1xi32>) -> tensor<31x8xf32> {
  %rows = tensor.gather %x[%from] gather_dims([0]) : (tensor<31x8xf32>, tensor<23x1xi32>) -> tensor<23x8xf32> // fails here
  %r = tensor.scatter %rows into %x[%to] scatter_dims([0]) unique : (tensor<23x8xf32>, tensor<31x8xf32>, tensor<23x1xi32>) -> tensor<31x8xf32> // fails here
  return %r : tensor<31x8xf32>
}
