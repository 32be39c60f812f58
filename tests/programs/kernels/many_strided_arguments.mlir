// Four views of one buffer take more scalars than every Vulkan device can be pushed. An index
// passes 32 bits, and an i1 is stored as a byte.
// ONLY: vulkan vulkan-minimal amd

!view = memref<?x?xindex, strided<[?, ?], offset: ?>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c4294967296 = arith.constant 4294967296 : index
  %data = memref.alloc() : memref<6x8xindex>
  affine.for %i = 0 to 6 {
    affine.for %j = 0 to 8 {
      %x = affine.apply affine_map<(i, j) -> (i * 100000 + j)>(%i, %j)
      affine.store %x, %data[%i, %j] : memref<6x8xindex>
    }
  }
  %large = memref.alloc() : memref<3x2xi1>
  %a = memref.subview %data[%c0, %c0][%c3, %c2][%c2, %c1] : memref<6x8xindex> to !view
  %b = memref.subview %data[%c1, %c0][%c3, %c2][%c2, %c3] : memref<6x8xindex> to !view
  %c = memref.subview %data[%c3, %c4][%c3, %c2][%c1, %c1] : memref<6x8xindex> to !view
  %d = memref.subview %data[%c0, %c6][%c3, %c2][%c1, %c1] : memref<6x8xindex> to !view
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %x = memref.load %a[%bx, %tx] : !view
    %y = memref.load %b[%bx, %tx] : !view
    %z = memref.load %c[%bx, %tx] : !view
    %product = arith.muli %x, %y : index
    %sum = arith.addi %product, %z : index
    memref.store %sum, %d[%bx, %tx] : !view
    %is_large = arith.cmpi ugt, %sum, %c4294967296 : index
    memref.store %is_large, %large[%bx, %tx] : memref<3x2xi1>
    gpu.terminator
  }
  affine.for %i = 0 to 3 {  // remark: runs in order on the host
    %sum = affine.load %data[%i, 7] : memref<6x8xindex>
    vector.print %sum : index
    %is_large = affine.load %large[%i, 1] : memref<3x2xi1>
    vector.print %is_large : i1
  }
  return
}
// CHECK: 400008
// CHECK: 0
// CHECK: 60001300008
// CHECK: 1
// CHECK: 200002200008
// CHECK: 1
