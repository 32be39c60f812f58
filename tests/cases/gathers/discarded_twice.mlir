// A read that goes to two selects, or through a select into another, is discarded by all of them.
//
// CASE odd: M=211 N=13
// INPUT table: whole(1, 99)
// INPUT ids: whole(-5, N + 5)
// LET read: table[ids % N]
// LET fits: (0 <= ids) & (ids < N)
// EXPECT: np.where(fits, read, 0)
// EXPECT: np.where(fits, read * read, -1)
// EXPECT: np.where(fits, read, np.where(ids < 0, -1, 0))
func.func @main(%table: tensor<$Nxi32>, %ids: tensor<$Mxindex>) -> (tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>) {
  %c0 = arith.constant 0 : index
  %n = arith.constant $N : index
  %zero = arith.constant 0 : i32
  %none = arith.constant -1 : i32
  %empty = tensor.empty() : tensor<$Mxi32>
  %values, %squares, %nested = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%ids : tensor<$Mxindex>)
      outs(%empty, %empty, %empty : tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>) {
  ^bb0(%id: index, %out0: i32, %out1: i32, %out2: i32):
    %read = tensor.extract %table[%id] : tensor<$Nxi32>
    %square = arith.muli %read, %read : i32
    %fits = arith.cmpi ult, %id, %n : index
    %is_before = arith.cmpi slt, %id, %c0 : index
    %is_after = arith.cmpi sge, %id, %n : index
    %0 = arith.select %fits, %read, %zero : i32
    %1 = arith.select %fits, %square, %none : i32
    %2 = arith.select %is_after, %zero, %read : i32
    %3 = arith.select %is_before, %none, %2 : i32
    linalg.yield %0, %1, %3 : i32, i32, i32
  } -> (tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>)
  return %values, %squares, %nested : tensor<$Mxi32>, tensor<$Mxi32>, tensor<$Mxi32>
}
