// The predicate decides which of two zeros a selecting body keeps, and what a NaN does. The
// consumer shows the sign at every element.
//
// CASE first: A=19 N=601 B=1 IS=ogt TAKES=b>a
// CASE last: IS=oge TAKES=b>=a
// CASE restarts_at_nan: IS=ugt TAKES=~(b<=a)
// CASE columns: A=1 N=67 B=37 IS=uge TAKES=~(b<a)
// CASE split: A=3 N=17011
// CASE dynamic_columns: A=?1 N=?2053 B=?19
// INPUT x: sprinkle(sprinkle(-1, 0.1, 0.0, -0.0), 2 / N, nan)
// LET peaks: scanned(lambda a, b: np.where(eval(TAKES), b, a), np.insert(x, 0, -inf, 1), 1)[:, -1]
// EXPECT: peaks
// EXPECT: np.broadcast_to(1 / peaks[:, None], x.shape)
func.func @main(%x: tensor<$Ax$Nx$Bxf32>) -> (tensor<$Ax$Bxf32>, tensor<$Ax$Nx$Bxf32>) {
  %lowest = arith.constant 0xFF800000 : f32
  %one = arith.constant 1.0 : f32
  %peaks_empty = tensor.empty() : tensor<$Ax$Bxf32>
  %peaks_init = linalg.fill ins(%lowest : f32) outs(%peaks_empty : tensor<$Ax$Bxf32>) -> tensor<$Ax$Bxf32>
  %peaks = linalg.generic {
      indexing_maps = [affine_map<(a, n, b) -> (a, n, b)>, affine_map<(a, n, b) -> (a, b)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%x : tensor<$Ax$Nx$Bxf32>)
      outs(%peaks_init : tensor<$Ax$Bxf32>) {
  ^bb0(%in: f32, %peak: f32):
    %0 = arith.cmpf $IS, %in, %peak : f32
    %1 = arith.select %0, %in, %peak : f32
    linalg.yield %1 : f32
  } -> tensor<$Ax$Bxf32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(a, n, b) -> (a, b)>, affine_map<(a, n, b) -> (a, n, b)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%peaks : tensor<$Ax$Bxf32>)
      outs(%x : tensor<$Ax$Nx$Bxf32>) {
  ^bb0(%peak: f32, %out: f32):
    %0 = arith.divf %one, %peak : f32
    linalg.yield %0 : f32
  } -> tensor<$Ax$Nx$Bxf32>
  return %peaks, %r : tensor<$Ax$Bxf32>, tensor<$Ax$Nx$Bxf32>
}
