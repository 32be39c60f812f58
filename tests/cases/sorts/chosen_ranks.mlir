// Every other rank, up to a count that the call gives. A broadcast is sorted along with the keys.
//
// CASE few: N=4099 K=?5 BOUND=50
// CASE many: K=?1500 BOUND=2000
// INPUT x: whole(0, 999)
// INPUT k: K
// EXPECT: np.sort(x)[:, :2 * K:2]
// EXPECT: y[ranking(x, 1)][:, :2 * K:2]
// ONLY: (?!vulkan)
func.func @main(%x: tensor<3x$Nxi32>, %y: tensor<$Nxi8>, %k: index) -> (tensor<3x$Kxi32>, tensor<3x$Kxi8>) {
  %bound = arith.constant $BOUND : index
  %count = arith.minsi %k, %bound : index
  %empty = tensor.empty() : tensor<3x$Nxi8>
  %copies = linalg.broadcast ins(%y : tensor<$Nxi8>) outs(%empty : tensor<3x$Nxi8>) dimensions = [0]
  %keys, %loads = tm_tensor.sort dimension(1)
      outs(%x, %copies : tensor<3x$Nxi32>, tensor<3x$Nxi8>) {
  ^bb0(%a: i32, %b: i32, %p: i8, %q: i8):
    %0 = arith.cmpi slt, %a, %b : i32
    tm_tensor.yield %0 : i1
  } -> tensor<3x$Nxi32>, tensor<3x$Nxi8>
  %some_keys = tensor.extract_slice %keys[0, 0] [3, %count] [1, 2] : tensor<3x$Nxi32> to tensor<3x$Kxi32>
  %some_loads = tensor.extract_slice %loads[0, 0] [3, %count] [1, 2] : tensor<3x$Nxi8> to tensor<3x$Kxi8>
  return %some_keys, %some_loads : tensor<3x$Kxi32>, tensor<3x$Kxi8>
}
