// A remainder that is known to be small, of a number of over 32 bits, scales to an address.
//
// EXPECT: x.take((np.arange(2) * 1099511627783 + 5) // 3 % 33, 1).transpose(1, 2, 0)
#read = affine_map<(i, j, k) -> (k, ((i * 1099511627783 + 5) floordiv 3) mod 33, j)>
#written = affine_map<(i, j, k) -> (i, j, k)>
func.func @main(%x: tensor<96x33x17xcomplex<f32>>) -> tensor<2x17x96xcomplex<f32>> {
  %empty = tensor.empty() : tensor<2x17x96xcomplex<f32>>
  %r = linalg.generic {indexing_maps = [#read, #written], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x : tensor<96x33x17xcomplex<f32>>) outs(%empty : tensor<2x17x96xcomplex<f32>>) {
  ^bb0(%in: complex<f32>, %out: complex<f32>):
    linalg.yield %in : complex<f32>
  } -> tensor<2x17x96xcomplex<f32>>
  return %r : tensor<2x17x96xcomplex<f32>>
}
