// Operands computed by elementwise ops that do not map 0 to 0.
//
// CASE odd: M=19 N=67 K=45
// CASE aligned: M=32 N=64 K=64
// EXPECT: (x + 1) @ ((w - 3) * scale)
// TOLERANCE: 2e-5
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Kxf32>, %w: tensor<$Kx$Nxi8>, %scale: tensor<$Nxf32>) -> tensor<$Mx$Nxf32> {
  %one = arith.constant 1.0 : f32
  %c3 = arith.constant 3.0 : f32
  %zero = arith.constant 0.0 : f32
  %shifted_empty = tensor.empty() : tensor<$Mx$Kxf32>
  %shifted = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Kxf32>)
      outs(%shifted_empty : tensor<$Mx$Kxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.addf %in, %one : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Kxf32>
  %real_empty = tensor.empty() : tensor<$Kx$Nxf32>
  %real = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%w, %scale : tensor<$Kx$Nxi8>, tensor<$Nxf32>)
      outs(%real_empty : tensor<$Kx$Nxf32>) {
  ^bb0(%in0: i8, %in1: f32, %out: f32):
    %0 = arith.sitofp %in0 : i8 to f32
    %1 = arith.subf %0, %c3 : f32
    %2 = arith.mulf %1, %in1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Kx$Nxf32>
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%shifted, %real : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%r_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
