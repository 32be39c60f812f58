// The consumer's tiles overlap, and the producer uses its position.
!rows = tensor<?x?xi32> // 11x7
!taps = tensor<?xi32> // 3
!sums = tensor<?x?xi32> // 4x7
#same = affine_map<(i, j) -> (i, j)>

func.func @main(%rows: !rows, %taps: !taps, %start: !sums) -> !sums {
  %shifted = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%rows : !rows) outs(%rows : !rows) {
  ^bb0(%x: i32, %unused: i32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %y = arith.addi %x, %n : i32
    linalg.yield %y : i32
  } -> !rows
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, j, t) -> (2 * i + t + 1, j)>, affine_map<(i, j, t) -> (t)>,
                       affine_map<(i, j, t) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%shifted, %taps : !rows, !taps) outs(%start : !sums) attrs = {consumer} {
  ^bb0(%x: i32, %tap: i32, %sum: i32):
    %term = arith.muli %x, %tap : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  } -> !sums
  return %sums : !sums
}
