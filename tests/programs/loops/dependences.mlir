// Which loops become kernels, and why the others do not.
// KERNEL: main_kernel
// KERNEL: main_kernel_1
// KERNEL: main_kernel_2
// KERNEL: main_kernel_3
// KERNEL: main_kernel_4

func.func private @show(%m: memref<4x8xi32>) {
  %all = affine.vector_load %m[3, 0] : memref<4x8xi32>, vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %a = memref.alloc() : memref<4x8xi32>
  // Quotient and remainder together tell the iterations apart.
  affine.for %p = 0 to 32 {
    %n = arith.index_cast %p : index to i32
    affine.store %n, %a[%p floordiv 8, %p mod 8] : memref<4x8xi32>
  }
  // Even elements are read, and odd ones written.
  affine.for %j = 0 to 3 {
    %v = affine.load %a[3, 2 * %j + 2] : memref<4x8xi32>
    affine.store %v, %a[3, 2 * %j + 1] : memref<4x8xi32>
  }
  func.call @show(%a) : (memref<4x8xi32>) -> ()

  affine.for %i = 0 to 4 {
    affine.for %j = 1 to 8 {  // remark: in each thread: one iteration uses an element
      %before = affine.load %a[%i, %j - 1] : memref<4x8xi32>
      %here = affine.load %a[%i, %j] : memref<4x8xi32>
      %sum = arith.addi %before, %here : i32
      affine.store %sum, %a[%i, %j] : memref<4x8xi32>
    }
  }
  affine.for %i = 1 to 4 {  // remark: on the host: one iteration uses an element
    affine.for %j = 0 to 7 {
      %above = affine.load %a[%i - 1, %j + 1] : memref<4x8xi32>
      affine.store %above, %a[%i, %j] : memref<4x8xi32>
    }
  }
  func.call @show(%a) : (memref<4x8xi32>) -> ()

  // A view is the same memory, whether or not it overlaps what is written.
  %top = memref.subview %a[0, 0][1, 8][1, 1] : memref<4x8xi32> to memref<8xi32, strided<[1]>>
  %flat = memref.collapse_shape %a [[0, 1]] : memref<4x8xi32> into memref<32xi32>
  affine.for %j = 0 to 4 {
    %v = affine.load %top[7 - %j] : memref<8xi32, strided<[1]>>
    affine.store %v, %a[3, %j] : memref<4x8xi32>
  }
  affine.for %j = 4 to 8 {  // remark: may use an element
    %v = affine.load %flat[23 + %j] : memref<32xi32>
    affine.store %v, %a[3, %j] : memref<4x8xi32>
  }
  func.call @show(%a) : (memref<4x8xi32>) -> ()

  // This loop is not as parallel as it says.
  scf.parallel (%j) = (%c0) to (%c7) step (%c1) {  // remark: one iteration uses an element
    %next = arith.addi %j, %c1 : index
    %v = memref.load %flat[%j] : memref<32xi32>
    memref.store %v, %flat[%next] : memref<32xi32>
  }
  %one = arith.constant 1 : i32
  %horner = affine.for %j = 6 to 10 iter_args(%h = %one) -> i32 {  // remark: needs a value from
    %v = affine.load %flat[%j] : memref<32xi32>
    %twice = arith.addi %h, %h : i32
    %next = arith.addi %twice, %v : i32
    affine.yield %next : i32
  }
  affine.parallel (%j) = (0) to (2) {  // remark: `vector.print` cannot run in a kernel
    vector.print %horner : i32
  }
  return
}

// CHECK: ( 24, 26, 26, 28, 28, 30, 30, 31 )
// CHECK: ( 6, 10, 15, 21, 28, 92, 156, 223 )
// CHECK: ( 28, 21, 15, 10, 10, 10, 10, 10 )
// CHECK: 21
// CHECK: 21
