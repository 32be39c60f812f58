// Numbers just beside a tie of bf16 or f16, which rounding by way of f32 would take for the tie.
// A kernel converts them, and then the host does.
// EXCEPT: vulkan-minimal

memref.global "private" @words : memref<3xi32> = dense<[16842753, -1077936129, 543162367]>
memref.global "private" @longs : memref<3xi64> = dense<[1103806595073, -2314850208468434945, 36451009484029951]>
memref.global "private" @doubles : memref<2x3xf64> = dense<[
  [128.5000000000009, -128.5000000000009, 129.4999999999991],
  [1024.500000000001, -1024.500000000001, 1025.499999999999]]>

func.func private @convert(%words: memref<3xi32>, %longs: memref<3xi64>, %doubles: memref<2x3xf64>,
                           %out: memref<5x3xi64>) {
  %w = affine.vector_load %words[0] : memref<3xi32>, vector<3xi32>
  %l = affine.vector_load %longs[0] : memref<3xi64>, vector<3xi64>
  %d = affine.vector_load %doubles[0, 0] : memref<2x3xf64>, vector<3xf64>
  %e = affine.vector_load %doubles[1, 0] : memref<2x3xf64>, vector<3xf64>
  %r0 = arith.sitofp %w : vector<3xi32> to vector<3xbf16>
  %r1 = arith.uitofp %w : vector<3xi32> to vector<3xbf16>
  %r2 = arith.sitofp %l : vector<3xi64> to vector<3xbf16>
  %r3 = arith.truncf %d : vector<3xf64> to vector<3xbf16>
  %r4 = arith.truncf %e : vector<3xf64> to vector<3xf16>
  %i0 = arith.fptosi %r0 : vector<3xbf16> to vector<3xi64>
  %i1 = arith.fptosi %r1 : vector<3xbf16> to vector<3xi64>
  %i2 = arith.fptosi %r2 : vector<3xbf16> to vector<3xi64>
  %i3 = arith.fptosi %r3 : vector<3xbf16> to vector<3xi64>
  %i4 = arith.fptosi %r4 : vector<3xf16> to vector<3xi64>
  affine.vector_store %i0, %out[0, 0] : memref<5x3xi64>, vector<3xi64>
  affine.vector_store %i1, %out[1, 0] : memref<5x3xi64>, vector<3xi64>
  affine.vector_store %i2, %out[2, 0] : memref<5x3xi64>, vector<3xi64>
  affine.vector_store %i3, %out[3, 0] : memref<5x3xi64>, vector<3xi64>
  affine.vector_store %i4, %out[4, 0] : memref<5x3xi64>, vector<3xi64>
  return
}

func.func private @print(%out: memref<5x3xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  scf.for %i = %c0 to %c5 step %c1 {
    %row = vector.load %out[%i, %c0] : memref<5x3xi64>, vector<3xi64>
    vector.print %row : vector<3xi64>
  }
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %words = memref.get_global @words : memref<3xi32>
  %longs = memref.get_global @longs : memref<3xi64>
  %doubles = memref.get_global @doubles : memref<2x3xf64>
  %out = memref.alloc() : memref<5x3xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    func.call @convert(%words, %longs, %doubles, %out)
        : (memref<3xi32>, memref<3xi64>, memref<2x3xf64>, memref<5x3xi64>) -> ()
    gpu.terminator
  }
  call @print(%out) : (memref<5x3xi64>) -> ()
  call @convert(%words, %longs, %doubles, %out)
      : (memref<3xi32>, memref<3xi64>, memref<2x3xf64>, memref<5x3xi64>) -> ()
  call @print(%out) : (memref<5x3xi64>) -> ()
  return
}

// CHECK: ( 16908288, -1082130432, 541065216 )
// CHECK: ( 16908288, 3221225472, 541065216 )
// CHECK: ( 1108101562368, -2323857407723175936, 36310271995674624 )
// CHECK: ( 129, -129, 129 )
// CHECK: ( 1025, -1025, 1025 )
// CHECK: ( 16908288, -1082130432, 541065216 )
// CHECK: ( 16908288, 3221225472, 541065216 )
// CHECK: ( 1108101562368, -2323857407723175936, 36310271995674624 )
// CHECK: ( 129, -129, 129 )
// CHECK: ( 1025, -1025, 1025 )
