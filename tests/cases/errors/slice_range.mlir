// A slice that runs past the end.
//
// INPUT offset: 60
// FAILS: slice
func.func @main(%x: tensor<64xf32>, %offset: index) -> tensor<8xf32> {
  %r = tensor.extract_slice %x[%offset] [8] [1] : tensor<64xf32> to tensor<8xf32> // fails here
  return %r : tensor<8xf32>
}
