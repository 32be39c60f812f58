// Scalar arguments of each width, used in a body directly and after arithmetic outside it.
//
// CASE odd: N=131
// INPUT n: whole(-1000, 1000)
// INPUT x: whole(-100, 101)
// INPUT s: 1.5
// INPUT h: -0.75
// INPUT flag: 1
// INPUT byte: -3
// EXPECT: x * s * s + h
// EXPECT: x * d
// EXPECT: k + wide + byte + n
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxf32>, %k: tensor<$Nxi64>, %s: f32, %h: f16, %d: f64, %flag: i1, %byte: i8, %wide: i64, %n: index) -> (tensor<$Nxf32>, tensor<$Nxf64>, tensor<$Nxi64>) {
  %square = arith.mulf %s, %s : f32
  %single_empty = tensor.empty() : tensor<$Nxf32>
  %double_empty = tensor.empty() : tensor<$Nxf64>
  %integer_empty = tensor.empty() : tensor<$Nxi64>
  %single, %double, %integer = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%x, %k : tensor<$Nxf32>, tensor<$Nxi64>)
      outs(%single_empty, %double_empty, %integer_empty : tensor<$Nxf32>, tensor<$Nxf64>, tensor<$Nxi64>) {
  ^bb0(%in0: f32, %in1: i64, %out0: f32, %out1: f64, %out2: i64):
    %0 = arith.mulf %in0, %square : f32
    %1 = arith.extf %h : f16 to f32
    %2 = arith.addf %0, %1 : f32
    %3 = arith.select %flag, %2, %in0 : f32
    %4 = arith.extf %in0 : f32 to f64
    %5 = arith.mulf %4, %d : f64
    %6 = arith.addi %in1, %wide : i64
    %7 = arith.extsi %byte : i8 to i64
    %8 = arith.addi %6, %7 : i64
    %9 = arith.index_cast %n : index to i64
    %10 = arith.addi %8, %9 : i64
    linalg.yield %3, %5, %10 : f32, f64, i64
  } -> (tensor<$Nxf32>, tensor<$Nxf64>, tensor<$Nxi64>)
  return %single, %double, %integer : tensor<$Nxf32>, tensor<$Nxf64>, tensor<$Nxi64>
}
