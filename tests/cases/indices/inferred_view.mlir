// `x.view(n, -1, 4)` as torch-mlir spells it, then a broadcast of a size that may be 1.
//
// CASE odd: N=?37 B=?37
// CASE broadcast: B=?1
// EXPECT: x.reshape(N, -1, 4) + y[:, None, None]
// KERNELS: 1
func.func @main(%x: tensor<$Nx12xi32>, %y: tensor<$Bxi32>) -> tensor<$Nx3x4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %twelve = arith.constant 12 : i64
  %n = arith.index_cast $N : index to i64
  %is_inferred = arith.cmpi slt, %n, %zero : i64
  %given = arith.select %is_inferred, %one, %n : i64
  %known = arith.muli %given, %four : i64
  %all = arith.muli %n, %twelve : i64
  %inferred = arith.divsi %all, %known : i64
  %rows = arith.select %is_inferred, %inferred, %n : i64
  %shape = tensor.from_elements %rows, %inferred, %four : tensor<3xi64>
  %view = tensor.reshape %x(%shape) : (tensor<$Nx12xi32>, tensor<3xi64>) -> tensor<$Nx3x4xi32>
  %is_single = arith.cmpi eq, $B, %c1 : index
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%view : tensor<$Nx3x4xi32>)
      outs(%view : tensor<$Nx3x4xi32>) {
  ^bb0(%in: i32, %out: i32):
    %i = linalg.index 0 : index
    %0 = arith.select %is_single, %c0, %i : index
    %1 = tensor.extract %y[%0] : tensor<$Bxi32>
    %2 = arith.addi %in, %1 : i32
    linalg.yield %2 : i32
  } -> tensor<$Nx3x4xi32>
  return %r : tensor<$Nx3x4xi32>
}
