// Five-point Laplacian, north + south + west + east - 4 * centre, on the interior of a grid.
//
// CASE full: M=2046 N=1023
// CASE odd: M=37 N=131
// CASE aligned: M=16 N=128
// EXPECT: u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
// TOLERANCE: 2e-6
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%u: tensor<${M + 2}x${N + 2}xf32>) -> tensor<$Mx$Nxf32> {
  %four = arith.constant 4.000000e+00 : f32
  %north = tensor.extract_slice %u[0, 1] [$M, $N] [1, 1] : tensor<${M + 2}x${N + 2}xf32> to tensor<$Mx$Nxf32>
  %south = tensor.extract_slice %u[2, 1] [$M, $N] [1, 1] : tensor<${M + 2}x${N + 2}xf32> to tensor<$Mx$Nxf32>
  %west = tensor.extract_slice %u[1, 0] [$M, $N] [1, 1] : tensor<${M + 2}x${N + 2}xf32> to tensor<$Mx$Nxf32>
  %east = tensor.extract_slice %u[1, 2] [$M, $N] [1, 1] : tensor<${M + 2}x${N + 2}xf32> to tensor<$Mx$Nxf32>
  %centre = tensor.extract_slice %u[1, 1] [$M, $N] [1, 1] : tensor<${M + 2}x${N + 2}xf32> to tensor<$Mx$Nxf32>
  %e = tensor.empty() : tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map, #map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%north, %south, %west, %east, %centre : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%e : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %in3: f32, %in4: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    %1 = arith.addf %0, %in2 : f32
    %2 = arith.addf %1, %in3 : f32
    %3 = arith.mulf %in4, %four : f32
    %4 = arith.subf %2, %3 : f32
    linalg.yield %4 : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}
