// Functions with loops of blocks, early returns, a switch and memref arguments. Two private arrays
// change places round a loop.
// ONLY: vulkan vulkan-minimal amd

// Prints a hash of the elements, in which each position counts.
func.func private @digest(%data: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i0 = arith.constant 0 : i32
  %i31 = arith.constant 31 : i32
  %n = memref.dim %data, %c0 : memref<?xi32>
  %hash = scf.for %p = %c0 to %n step %c1 iter_args(%so_far = %i0) -> i32 {
    %x = memref.load %data[%p] : memref<?xi32>
    %scaled = arith.muli %so_far, %i31 : i32
    %next = arith.addi %scaled, %x : i32
    scf.yield %next : i32
  }
  vector.print %hash : i32
  return
}

memref.global "private" constant @primes : memref<5xi16> = dense<[2, 3, 5, 7, 11]>

// Gives up after 20 steps.
func.func private @collatz(%start: i32) -> i32 {
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i3 = arith.constant 3 : i32
  %i20 = arith.constant 20 : i32
  cf.br ^test(%start, %i0 : i32, i32)
^test(%n: i32, %steps: i32):
  %done = arith.cmpi eq, %n, %i1 : i32
  cf.cond_br %done, ^found, ^go_on
^found:
  return %steps : i32
^go_on:
  %tired = arith.cmpi eq, %steps, %i20 : i32
  %more = arith.addi %steps, %i1 : i32
  cf.cond_br %tired, ^give_up, ^step
^give_up:
  %none = arith.constant -1 : i32
  return %none : i32
^step:
  %is_odd = arith.trunci %n : i32 to i1
  %half = arith.shrui %n, %i1 : i32
  cf.cond_br %is_odd, ^odd, ^test(%half, %more : i32, i32)
^odd:
  %thrice = arith.muli %n, %i3 : i32
  %next = arith.addi %thrice, %i1 : i32
  cf.br ^test(%next, %more : i32, i32)
}

func.func private @label(%n: i32) -> i32 {
  %i3 = arith.constant 3 : i32
  %i5000 = arith.constant 5000 : i32
  %i7000 = arith.constant 7000 : i32
  %i9000 = arith.constant 9000 : i32
  %key = arith.remui %n, %i3 : i32
  cf.switch %key : i32, [default: ^end(%i9000 : i32), 0: ^zero, 2: ^end(%i7000 : i32)]
^zero:
  return %i5000 : i32
^end(%label: i32):
  return %label : i32
}

func.func private @rotate(%from: memref<3xi32>, %to: memref<3xi32>, %round: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.parallel (%k) = (%c0) to (%c3) step (%c1) {
    %after = index.add %k, %c1
    %source = index.remu %after, %c3
    %x = memref.load %from[%source] : memref<3xi32>
    %shift = index.add %round, %k
    %word = index.casts %shift : index to i32
    %y = arith.addi %x, %word : i32
    memref.store %y, %to[%k] : memref<3xi32>
  }
  return
}

func.func private @prime(%n: index) -> i32 {
  %c5 = arith.constant 5 : index
  %primes = memref.get_global @primes : memref<5xi16>
  %which = arith.remui %n, %c5 : index
  %prime = memref.load %primes[%which] : memref<5xi16>
  %word = arith.extui %prime : i16 to i32
  return %word : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c37 = arith.constant 37 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i10000 = arith.constant 10000 : i32
  %out = memref.alloc(%c37) : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c37, %sy = %c1, %sz = %c1) private(%a: memref<3xi32>) {
    %id = arith.index_cast %tx : index to i32
    %b = memref.alloca() : memref<3xi32>
    %start = vector.from_elements %id, %i0, %i0 : vector<3xi32>
    vector.store %start, %a[%c0] : memref<3xi32>, vector<3xi32>
    %rounds = arith.remui %tx, %c4 : index
    %last:2 = scf.for %round = %c0 to %rounds step %c1 iter_args(%from = %a, %to = %b)
        -> (memref<3xi32>, memref<3xi32>) {
      func.call @rotate(%from, %to, %round) : (memref<3xi32>, memref<3xi32>, index) -> ()
      scf.yield %to, %from : memref<3xi32>, memref<3xi32>
    }
    %rotated = memref.load %last#0[%c2] : memref<3xi32>
    %n = arith.addi %id, %i1 : i32
    %steps = func.call @collatz(%n) : (i32) -> i32
    %label = func.call @label(%id) : (i32) -> i32
    %prime = func.call @prime(%tx) : (index) -> i32
    %scaled = arith.muli %steps, %i10000 : i32
    %two = arith.addi %scaled, %label : i32
    %three = arith.addi %two, %rotated : i32
    %four = arith.addi %three, %prime : i32
    memref.store %four, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  return
}
// CHECK: -1757470709
