// Scans by the other ops that may be reordered. A sum of negative zeros is a negative zero.
//
// CASE maximum: M=5 N=523 T=f32 OP=maximumf STEP=maximum DRAW=sprinkle(among(-1,-0.0),0.003,0.0,nan,2)
// CASE minimum: M=1 N=20011 OP=minimumf STEP=minimum DRAW=sprinkle(among(1,0.0),1e-4,-0.0)
// CASE skipping_nan: OP=maxnumf STEP=np.fmax DRAW=sprinkle(normal(),0.7,nan)
// CASE zeros: OP=addf STEP=np.add DRAW=sprinkle(-0.0,0.004,0.0,inf,-inf)
// CASE product: OP=mulf STEP=np.multiply DRAW=among(-1,1,1,2,0.5)
// CASE i16: T=i16 OP=muli STEP=np.multiply DRAW=anything()|1
// CASE i1: T=i1 OP=xori STEP=np.logical_xor DRAW=anything()
// INPUT x: eval(DRAW)
// EXPECT: scanned(eval(STEP), x, 1)
// KERNELS maximum: 1
func.func @main(%x: tensor<$Mx$Nx$T>) -> tensor<$Mx$Nx$T> {
  %empty = tensor.empty() : tensor<$Mx$Nx$T>
  %start = tensor.empty() : tensor<$Mx$T>
  %r, %last = tm_tensor.scan dimension(1) inclusive(true)
      ins(%x : tensor<$Mx$Nx$T>)
      outs(%empty, %start : tensor<$Mx$Nx$T>, tensor<$Mx$T>) {
  ^bb0(%so_far: $T, %in: $T):
    %0 = arith.$OP %so_far, %in : $T
    tm_tensor.yield %0 : $T
  } -> tensor<$Mx$Nx$T>, tensor<$Mx$T>
  return %r : tensor<$Mx$Nx$T>
}
