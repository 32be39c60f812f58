// PyTorch's default attention: queries and keys are each scaled, G heads share their keys, and a
// guard zeroes the rows that are all masked. 16-bit floats are widened first.
//
// The later variants only look like it, or hold a NaN, which the guard must not hide.
//
// CASE f32: H=2 G=2 S=37 D=16 T=f32 TESTED=scores IS=oeq LIMIT=-inf FOLD=andi START=true ELSE=0.0 ODD=0
// CASE bf16: D=64 T=bf16
// CASE nan: ODD=nan
// CASE any_masked: FOLD=ori START=false
// CASE never: START=false
// CASE unordered: IS=ueq ODD=nan
// CASE other_tensor: TESTED=dots
// CASE other_value: ELSE=0.5
// INPUT mask: placed(placed(np.where(np.tri(S), normal(), -inf), 5, -inf), (7, slice(8)), float(ODD))
// LET dots: (q / 2) @ (k / 2).repeat(G, 0).swapaxes(1, 2)
// LET scores: dots + mask
// LET hidden: (eval(TESTED) == float(LIMIT)) | (np.isnan(scores) & (IS == 'ueq'))
// LET guard: hidden.any(2) if FOLD == 'ori' else hidden.all(2) & (START == 'true')
// EXPECT: np.where(guard[..., None], float(ELSE), softmax(scores)) @ v.repeat(G, 0)
// TOLERANCE: max(5e-5, 4 * epsilon(T))
// KERNELS f32: 1
// KERNELS bf16: 1
// SCHEDULE bf16: attention.*(mma|mfma)
func.func @main(%q: tensor<${H * G}x$Sx$Dx$T>, %k: tensor<$Hx$Sx$Dx$T>, %v: tensor<$Hx$Sx$Dx$T>, %mask: tensor<$Sx$Sxf32>) -> tensor<${H * G}x$Sx$Dx$T> {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %limit = arith.constant ${'0xFFF0000000000000' if LIMIT == '-inf' else '0x7FF0000000000000'} : f64
  %start = arith.constant $START
  %else = arith.constant $ELSE : f32
  %first = arith.constant 0 : i64
  %keys_empty = tensor.empty() : tensor<$Hx$Gx$Sx$Dxf32>
  %keys, %values = linalg.generic {
      indexing_maps = [affine_map<(h, g, s, d) -> (h, s, d)>, affine_map<(h, g, s, d) -> (h, s, d)>, affine_map<(h, g, s, d) -> (h, g, s, d)>, affine_map<(h, g, s, d) -> (h, g, s, d)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%k, %v : tensor<$Hx$Sx$Dx$T>, tensor<$Hx$Sx$Dx$T>)
      outs(%keys_empty, %keys_empty : tensor<$Hx$Gx$Sx$Dxf32>, tensor<$Hx$Gx$Sx$Dxf32>) {
  ^bb0(%key: $T, %value: $T, %out0: f32, %out1: f32):
    %0 = arith.${'bitcast' if T == 'f32' else 'extf'} %key : $T to f32
    %1 = arith.${'bitcast' if T == 'f32' else 'extf'} %value : $T to f32
    linalg.yield %0, %1 : f32, f32
  } -> (tensor<$Hx$Gx$Sx$Dxf32>, tensor<$Hx$Gx$Sx$Dxf32>)
  %all_keys = tensor.collapse_shape %keys [[0, 1], [2], [3]] : tensor<$Hx$Gx$Sx$Dxf32> into tensor<${H * G}x$Sx$Dxf32>
  %all_values = tensor.collapse_shape %values [[0, 1], [2], [3]] : tensor<$Hx$Gx$Sx$Dxf32> into tensor<${H * G}x$Sx$Dxf32>
  %lhs_empty = tensor.empty() : tensor<${H * G}x$Sx$Dxf32>
  %lhs = linalg.generic {
      indexing_maps = [affine_map<(h, s, d) -> (h, s, d)>, affine_map<(h, s, d) -> (h, s, d)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%q : tensor<${H * G}x$Sx$Dx$T>)
      outs(%lhs_empty : tensor<${H * G}x$Sx$Dxf32>) {
  ^bb0(%in: $T, %out: f32):
    %0 = arith.${'bitcast' if T == 'f32' else 'extf'} %in : $T to f32
    %1 = arith.mulf %0, %half : f32
    linalg.yield %1 : f32
  } -> tensor<${H * G}x$Sx$Dxf32>
  %rhs_empty = tensor.empty() : tensor<${H * G}x$Dx$Sxf32>
  %rhs = linalg.generic {
      indexing_maps = [affine_map<(h, d, s) -> (h, s, d)>, affine_map<(h, d, s) -> (h, d, s)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%all_keys : tensor<${H * G}x$Sx$Dxf32>)
      outs(%rhs_empty : tensor<${H * G}x$Dx$Sxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %half : f32
    linalg.yield %0 : f32
  } -> tensor<${H * G}x$Dx$Sxf32>
  %square_empty = tensor.empty() : tensor<${H * G}x$Sx$Sxf32>
  %square = linalg.fill ins(%zero : f32) outs(%square_empty : tensor<${H * G}x$Sx$Sxf32>) -> tensor<${H * G}x$Sx$Sxf32>
  %dots = linalg.batch_matmul ins(%lhs, %rhs : tensor<${H * G}x$Sx$Dxf32>, tensor<${H * G}x$Dx$Sxf32>) outs(%square : tensor<${H * G}x$Sx$Sxf32>) -> tensor<${H * G}x$Sx$Sxf32>
  %scores = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (i, j)>, affine_map<(h, i, j) -> (h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%dots, %mask : tensor<${H * G}x$Sx$Sxf32>, tensor<$Sx$Sxf32>)
      outs(%square_empty : tensor<${H * G}x$Sx$Sxf32>) {
  ^bb0(%dot: f32, %bias: f32, %out: f32):
    %0 = arith.addf %dot, %bias : f32
    linalg.yield %0 : f32
  } -> tensor<${H * G}x$Sx$Sxf32>
  %peaks_empty = tensor.empty() : tensor<${H * G}x$Sxf32>
  %peaks_init = linalg.fill ins(%lowest : f32) outs(%peaks_empty : tensor<${H * G}x$Sxf32>) -> tensor<${H * G}x$Sxf32>
  %places_empty = tensor.empty() : tensor<${H * G}x$Sxi64>
  %places_init = linalg.fill ins(%first : i64) outs(%places_empty : tensor<${H * G}x$Sxi64>) -> tensor<${H * G}x$Sxi64>
  %peaks, %places = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>, affine_map<(h, i, j) -> (h, i)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%scores : tensor<${H * G}x$Sx$Sxf32>)
      outs(%peaks_init, %places_init : tensor<${H * G}x$Sxf32>, tensor<${H * G}x$Sxi64>) {
  ^bb0(%in: f32, %peak: f32, %place: i64):
    %j = linalg.index 2 : index
    %0 = arith.index_cast %j : index to i64
    %1 = arith.maximumf %in, %peak : f32
    %2 = arith.cmpf ogt, %in, %peak : f32
    %3 = arith.select %2, %0, %place : i64
    linalg.yield %1, %3 : f32, i64
  } -> (tensor<${H * G}x$Sxf32>, tensor<${H * G}x$Sxi64>)
  %powers = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>, affine_map<(h, i, j) -> (h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scores, %peaks : tensor<${H * G}x$Sx$Sxf32>, tensor<${H * G}x$Sxf32>)
      outs(%square_empty : tensor<${H * G}x$Sx$Sxf32>) {
  ^bb0(%in: f32, %peak: f32, %out: f32):
    %0 = arith.subf %in, %peak : f32
    %1 = math.exp %0 : f32
    linalg.yield %1 : f32
  } -> tensor<${H * G}x$Sx$Sxf32>
  %totals_empty = tensor.empty() : tensor<${H * G}x$Sx1xf32>
  %totals_init = linalg.fill ins(%zero : f32) outs(%totals_empty : tensor<${H * G}x$Sx1xf32>) -> tensor<${H * G}x$Sx1xf32>
  %totals = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i, 0)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%powers : tensor<${H * G}x$Sx$Sxf32>)
      outs(%totals_init : tensor<${H * G}x$Sx1xf32>) {
  ^bb0(%in: f32, %sum: f32):
    %0 = arith.addf %in, %sum : f32
    linalg.yield %0 : f32
  } -> tensor<${H * G}x$Sx1xf32>
  %guards_empty = tensor.empty() : tensor<${H * G}x$Sx1xi1>
  %guards_init = linalg.fill ins(%start : i1) outs(%guards_empty : tensor<${H * G}x$Sx1xi1>) -> tensor<${H * G}x$Sx1xi1>
  %guards = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i, 0)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%$TESTED : tensor<${H * G}x$Sx$Sxf32>)
      outs(%guards_init : tensor<${H * G}x$Sx1xi1>) {
  ^bb0(%in: f32, %so_far: i1):
    %0 = arith.extf %in : f32 to f64
    %1 = arith.cmpf $IS, %0, %limit : f64
    %2 = arith.$FOLD %1, %so_far : i1
    linalg.yield %2 : i1
  } -> tensor<${H * G}x$Sx1xi1>
  %weights = linalg.generic {
      indexing_maps = [affine_map<(h, i, j) -> (h, i, 0)>, affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i, 0)>, affine_map<(h, i, j) -> (h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%guards, %powers, %totals : tensor<${H * G}x$Sx1xi1>, tensor<${H * G}x$Sx$Sxf32>, tensor<${H * G}x$Sx1xf32>)
      outs(%square_empty : tensor<${H * G}x$Sx$Sxf32>) {
  ^bb0(%guard: i1, %power: f32, %total: f32, %out: f32):
    %0 = arith.divf %power, %total : f32
    %1 = arith.select %guard, %else, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<${H * G}x$Sx$Sxf32>
  %init_empty = tensor.empty() : tensor<${H * G}x$Sx$Dxf32>
  %init = linalg.fill ins(%zero : f32) outs(%init_empty : tensor<${H * G}x$Sx$Dxf32>) -> tensor<${H * G}x$Sx$Dxf32>
  %sums = linalg.batch_matmul ins(%weights, %all_values : tensor<${H * G}x$Sx$Sxf32>, tensor<${H * G}x$Sx$Dxf32>) outs(%init : tensor<${H * G}x$Sx$Dxf32>) -> tensor<${H * G}x$Sx$Dxf32>
  %r = arith.${'bitcast' if T == 'f32' else 'truncf'} %sums : tensor<${H * G}x$Sx$Dxf32> to tensor<${H * G}x$Sx$Dx$T>
  return %r : tensor<${H * G}x$Sx$Dx$T>
}
