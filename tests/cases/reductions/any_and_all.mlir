// Reductions of i1, and a count.
//
// CASE odd: M=67 N=301
// CASE long: M=5 N=20011
// INPUT p: uniform(0, N) < 0.7
// EXPECT: p.any(1)
// EXPECT: (~p).all(1)
// EXPECT: p.any(0)
// EXPECT: p.sum()
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> ()>
func.func @main(%p: tensor<$Mx$Nxi1>) -> (tensor<$Mxi1>, tensor<$Mxi1>, tensor<$Nxi1>, tensor<i64>) {
  %false = arith.constant false
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %any_empty = tensor.empty() : tensor<$Mxi1>
  %any_init = linalg.fill ins(%false : i1) outs(%any_empty : tensor<$Mxi1>) -> tensor<$Mxi1>
  %any = linalg.reduce ins(%p : tensor<$Mx$Nxi1>) outs(%any_init : tensor<$Mxi1>) dimensions = [1]
    (%in: i1, %out: i1) {
      %0 = arith.ori %in, %out : i1
      linalg.yield %0 : i1
    }
  %none_init = linalg.fill ins(%true : i1) outs(%any_empty : tensor<$Mxi1>) -> tensor<$Mxi1>
  %none = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]}
      ins(%p : tensor<$Mx$Nxi1>)
      outs(%none_init : tensor<$Mxi1>) {
  ^bb0(%in: i1, %out: i1):
    %0 = arith.xori %in, %true : i1
    %1 = arith.andi %0, %out : i1
    linalg.yield %1 : i1
  } -> tensor<$Mxi1>
  %columns_empty = tensor.empty() : tensor<$Nxi1>
  %columns_init = linalg.fill ins(%false : i1) outs(%columns_empty : tensor<$Nxi1>) -> tensor<$Nxi1>
  %columns = linalg.reduce ins(%p : tensor<$Mx$Nxi1>) outs(%columns_init : tensor<$Nxi1>) dimensions = [0]
    (%in: i1, %out: i1) {
      %0 = arith.ori %out, %in : i1
      linalg.yield %0 : i1
    }
  %count_empty = tensor.empty() : tensor<i64>
  %count_init = linalg.fill ins(%zero : i64) outs(%count_empty : tensor<i64>) -> tensor<i64>
  %count = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction", "reduction"]}
      ins(%p : tensor<$Mx$Nxi1>)
      outs(%count_init : tensor<i64>) {
  ^bb0(%in: i1, %out: i64):
    %0 = arith.extui %in : i1 to i64
    %1 = arith.addi %0, %out : i64
    linalg.yield %1 : i64
  } -> tensor<i64>
  return %any, %none, %columns, %count : tensor<$Mxi1>, tensor<$Mxi1>, tensor<$Nxi1>, tensor<i64>
}
