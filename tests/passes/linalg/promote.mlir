// RUN: drykiln-opt %s --linalg-tile=tile-sizes=4 --linalg-promote-subviews | FileCheck %s
// RUN: drykiln-opt %s --linalg-tile=tile-sizes=4 --linalg-promote-subviews=test-promote-dynamic \
//   | FileCheck %s --check-prefix=DYNAMIC
// RUN: drykiln-opt %s --linalg-tile=tile-sizes=4 --linalg-promote-subviews=test-use-alloca \
//   | FileCheck %s --check-prefix=STACK --implicit-check-not=dealloc

// The vector is no subview, and stays. The output is read, so it is copied both ways.
// CHECK-LABEL: @product
// CHECK: %[[ROWS:.*]] = affine.min
// CHECK: %[[A:.*]] = memref.subview %arg0
// CHECK: %[[Y:.*]] = memref.subview %arg2
// CHECK: %[[A_BUFFER:.*]] = memref.alloc() : memref<4x5xf32>
// CHECK: %[[A_PART:.*]] = memref.subview %[[A_BUFFER]][0, 0] [%[[ROWS]], 5]
// CHECK: linalg.copy ins(%[[A]] : {{.*}}) outs(%[[A_PART]] :
// CHECK: %[[Y_BUFFER:.*]] = memref.alloc() : memref<4xf32>
// CHECK: linalg.copy ins(%[[Y]] : {{.*}}) outs(%[[Y_PART:[a-zA-Z0-9_]+]] :
// CHECK: linalg.matvec ins(%[[A_PART]], %arg1 : {{.*}}) outs(%[[Y_PART]] :
// CHECK: linalg.copy ins(%[[Y_PART]] : {{.*}}) outs(%[[Y]] :
// CHECK: memref.dealloc %[[A_BUFFER]]
// CHECK: memref.dealloc %[[Y_BUFFER]]

// DYNAMIC-LABEL: @product
// DYNAMIC: %[[ROWS:.*]] = affine.min
// DYNAMIC: memref.alloc(%[[ROWS]]) : memref<?x5xf32>

// STACK-LABEL: @product
// STACK: memref.alloca() : memref<4x5xf32>
// STACK: scf.for
func.func @product(%a: memref<?x5xf32>, %x: memref<5xf32>, %y: memref<?xf32>) {
  linalg.matvec ins(%a, %x : memref<?x5xf32>, memref<5xf32>) outs(%y : memref<?xf32>)
  return
}

// CHECK-LABEL: @overwritten
// CHECK-NOT: linalg.copy
// CHECK: linalg.fill
// CHECK-NEXT: linalg.copy
func.func @overwritten(%value: f32, %y: memref<8xf32>) {
  linalg.fill ins(%value : f32) outs(%y : memref<8xf32>)
  return
}
