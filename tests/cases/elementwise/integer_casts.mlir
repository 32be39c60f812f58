// Conversions to, from and between integers, with and without sign.
//
// CASE odd: N=1021
// CASE aligned: N=1024
// INPUT f: uniform(-127, 127)
// EXPECT: b
// EXPECT: unsigned(b, "i8")
// EXPECT: unsigned(b, "i8")
// EXPECT: w
// EXPECT: w.astype(np.float32)
// EXPECT: np.trunc(f)
// EXPECT: np.trunc(2 * np.abs(f)).astype(int)
// EXPECT: f.astype(np.float32).view(np.int32)
// EXPECT: w & 1
#map = affine_map<(d0) -> (d0)>
func.func @main(%b: tensor<$Nxi8>, %w: tensor<$Nxi64>, %f: tensor<$Nxf32>) -> (tensor<$Nxi64>, tensor<$Nxi32>, tensor<$Nxf32>, tensor<$Nxi16>, tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi8>, tensor<$Nxi32>, tensor<$Nxi1>) {
  %c2 = arith.constant 2.0 : f32
  %signed_empty = tensor.empty() : tensor<$Nxi64>
  %unsigned_empty = tensor.empty() : tensor<$Nxi32>
  %real_empty = tensor.empty() : tensor<$Nxf32>
  %short_empty = tensor.empty() : tensor<$Nxi16>
  %byte_empty = tensor.empty() : tensor<$Nxi8>
  %low_empty = tensor.empty() : tensor<$Nxi1>
  %signed, %unsigned, %real, %short, %rounded, %whole, %byte, %bits, %low = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map, #map], iterator_types = ["parallel"]}
      ins(%b, %w, %f : tensor<$Nxi8>, tensor<$Nxi64>, tensor<$Nxf32>)
      outs(%signed_empty, %unsigned_empty, %real_empty, %short_empty, %real_empty, %unsigned_empty, %byte_empty, %unsigned_empty, %low_empty : tensor<$Nxi64>, tensor<$Nxi32>, tensor<$Nxf32>, tensor<$Nxi16>, tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi8>, tensor<$Nxi32>, tensor<$Nxi1>) {
  ^bb0(%in0: i8, %in1: i64, %in2: f32, %out0: i64, %out1: i32, %out2: f32, %out3: i16, %out4: f32, %out5: i32, %out6: i8, %out7: i32, %out8: i1):
    %0 = arith.extsi %in0 : i8 to i64
    %1 = arith.extui %in0 : i8 to i32
    %2 = arith.uitofp %in0 : i8 to f32
    %3 = arith.trunci %in1 : i64 to i16
    %4 = arith.sitofp %in1 : i64 to f32
    %5 = arith.fptosi %in2 : f32 to i32
    %6 = math.absf %in2 : f32
    %7 = arith.mulf %6, %c2 : f32
    %8 = arith.fptoui %7 : f32 to i8
    %9 = arith.bitcast %in2 : f32 to i32
    %10 = arith.trunci %in1 : i64 to i1
    linalg.yield %0, %1, %2, %3, %4, %5, %8, %9, %10 : i64, i32, f32, i16, f32, i32, i8, i32, i1
  } -> (tensor<$Nxi64>, tensor<$Nxi32>, tensor<$Nxf32>, tensor<$Nxi16>, tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi8>, tensor<$Nxi32>, tensor<$Nxi1>)
  return %signed, %unsigned, %real, %short, %rounded, %whole, %byte, %bits, %low : tensor<$Nxi64>, tensor<$Nxi32>, tensor<$Nxf32>, tensor<$Nxi16>, tensor<$Nxf32>, tensor<$Nxi32>, tensor<$Nxi8>, tensor<$Nxi32>, tensor<$Nxi1>
}
