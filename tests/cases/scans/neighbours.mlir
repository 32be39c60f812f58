// Consumers that need more of a scan than its element at their own position: its last one, its
// mirror image, a reduction of it, and scans of it along each axis.
//
// CASE odd: M=13 N=211
// CASE pieces: M=2 N=17011
// LET s: x.cumsum(1)
// EXPECT: s[:, -1:] - s + s[:, ::-1]
// EXPECT: cast(s, 'i32').max(1)
// EXPECT: s.cumsum(0)
// EXPECT: s.cumsum(1)
func.func @main(%x: tensor<$Mx$Nxi32>) -> (tensor<$Mx$Nxi32>, tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>) {
  %c1 = arith.constant 1 : index
  %least = arith.constant -2147483648 : i32
  %n = tensor.dim %x, %c1 : tensor<$Mx$Nxi32>
  %empty = tensor.empty() : tensor<$Mx$Nxi32>
  %by_row_empty = tensor.empty() : tensor<$Mxi32>
  %by_row = linalg.fill ins(%least : i32) outs(%by_row_empty : tensor<$Mxi32>) -> tensor<$Mxi32>
  %by_column = tensor.empty() : tensor<$Nxi32>
  %s, %totals = tm_tensor.scan dimension(1) inclusive(true)
      ins(%x : tensor<$Mx$Nxi32>)
      outs(%empty, %by_row : tensor<$Mx$Nxi32>, tensor<$Mxi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<$Mxi32>
  %rest = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%totals, %s : tensor<$Mxi32>, tensor<$Mx$Nxi32>)
      outs(%empty : tensor<$Mx$Nxi32>) {
  ^bb0(%total: i32, %in: i32, %out: i32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %0 = affine.apply affine_map<(j)[n] -> (n - 1 - j)>(%j)[%n]
    %1 = tensor.extract %s[%i, %0] : tensor<$Mx$Nxi32>
    %2 = arith.subi %total, %in : i32
    %3 = arith.addi %2, %1 : i32
    linalg.yield %3 : i32
  } -> tensor<$Mx$Nxi32>
  %peaks = linalg.reduce { arith.maxsi } ins(%s : tensor<$Mx$Nxi32>) outs(%by_row : tensor<$Mxi32>) dimensions = [1]
  %areas, %last0 = tm_tensor.scan dimension(0) inclusive(true)
      ins(%s : tensor<$Mx$Nxi32>)
      outs(%empty, %by_column : tensor<$Mx$Nxi32>, tensor<$Nxi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<$Nxi32>
  %twice, %last1 = tm_tensor.scan dimension(1) inclusive(true)
      ins(%s : tensor<$Mx$Nxi32>)
      outs(%empty, %by_row : tensor<$Mx$Nxi32>, tensor<$Mxi32>) {
  ^bb0(%so_far: i32, %in: i32):
    %0 = arith.addi %so_far, %in : i32
    tm_tensor.yield %0 : i32
  } -> tensor<$Mx$Nxi32>, tensor<$Mxi32>
  return %rest, %peaks, %areas, %twice : tensor<$Mx$Nxi32>, tensor<$Mxi32>, tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>
}
