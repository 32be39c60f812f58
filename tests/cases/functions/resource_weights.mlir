// Weights as torch-mlir exports them, in dense_resource blobs, and as a hexadecimal dense
// constant.
//
// CASE odd: M=19
// INPUT x: whole(-100, 101)
// EXPECT: x @ np.array([[1, 2, -3], [0.5, 4, 8]]).T + [1, -2] + [3, -4]
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx3xf32>) -> tensor<$Mx2xf32> {
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense_resource<torch_tensor_2_3_torch.float32> : tensor<2x3xf32>
  %bias = arith.constant dense_resource<torch_tensor_2_torch.float16> : tensor<2xf16>
  %shift = arith.constant dense<"0x03FC"> : tensor<2xi8>
  %wt_empty = tensor.empty() : tensor<3x2xf32>
  %wt = linalg.transpose ins(%w : tensor<2x3xf32>)
      outs(%wt_empty : tensor<3x2xf32>) permutation = [1, 0]
  %product_empty = tensor.empty() : tensor<$Mx2xf32>
  %product_init = linalg.fill ins(%zero : f32) outs(%product_empty : tensor<$Mx2xf32>) -> tensor<$Mx2xf32>
  %product = linalg.matmul
      ins(%x, %wt : tensor<$Mx3xf32>, tensor<3x2xf32>)
      outs(%product_init : tensor<$Mx2xf32>) -> tensor<$Mx2xf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias, %shift : tensor<$Mx2xf32>, tensor<2xf16>, tensor<2xi8>)
      outs(%product_empty : tensor<$Mx2xf32>) {
  ^bb0(%in0: f32, %in1: f16, %in2: i8, %out: f32):
    %0 = arith.extf %in1 : f16 to f32
    %1 = arith.addf %in0, %0 : f32
    %2 = arith.sitofp %in2 : i8 to f32
    %3 = arith.addf %1, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<$Mx2xf32>
  return %r : tensor<$Mx2xf32>
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_2_3_torch.float32: "0x040000000000803F00000040000040C00000003F0000804000000041",
      torch_tensor_2_torch.float16: "0x02000000003C00C0"
    }
  }
#-}
