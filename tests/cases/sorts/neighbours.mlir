// A sort of a computed tensor, whose least element, median and a rank chosen by the call are read.
//
// CASE odd: M=5 N=211
// INPUT rank: N - 2
// LET s: np.sort(cast(x * x, 'i32'))
// EXPECT: s[:, 0] + s[:, N // 2] - s[:, rank]
// ONLY: (?!vulkan)
func.func @main(%x: tensor<$Mx$Nxi32>, %rank: index) -> tensor<$Mxi32> {
  %squares = arith.muli %x, %x : tensor<$Mx$Nxi32>
  %s = tm_tensor.sort dimension(1)
      outs(%squares : tensor<$Mx$Nxi32>) {
  ^bb0(%a: i32, %b: i32):
    %0 = arith.cmpi sle, %a, %b : i32
    tm_tensor.yield %0 : i1
  } -> tensor<$Mx$Nxi32>
  %r_empty = tensor.empty() : tensor<$Mxi32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i, 0)>, affine_map<(i) -> (i, ${N // 2})>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%s, %s : tensor<$Mx$Nxi32>, tensor<$Mx$Nxi32>)
      outs(%r_empty : tensor<$Mxi32>) {
  ^bb0(%least: i32, %median: i32, %out: i32):
    %i = linalg.index 0 : index
    %0 = tensor.extract %s[%i, %rank] : tensor<$Mx$Nxi32>
    %1 = arith.addi %least, %median : i32
    %2 = arith.subi %1, %0 : i32
    linalg.yield %2 : i32
  } -> tensor<$Mxi32>
  return %r : tensor<$Mxi32>
}
