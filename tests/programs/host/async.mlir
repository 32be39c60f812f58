// The async dialect runs in program order.

async.func @twice(%x: i32) -> !async.value<i32> {
  %y = arith.addi %x, %x : i32
  async.return %y : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %seven = arith.constant 7 : i32
  %future = async.call @twice(%seven) : (i32) -> !async.value<i32>
  %filled, %buffer = async.execute (%future as %v: !async.value<i32>) -> !async.value<memref<3xi32>> {
    %device = gpu.alloc () : memref<3xi32>
    gpu.memset %device, %v : memref<3xi32>, i32
    async.yield %device : memref<3xi32>
  }
  %group = async.create_group %c3 : !async.group
  scf.for %i = %c0 to %c3 step %c1 {
    %done = async.execute [%filled] (%buffer as %m: !async.value<memref<3xi32>>) {
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        %v = memref.load %m[%i] : memref<3xi32>
        %n = arith.index_cast %i : index to i32
        %sum = arith.addi %v, %n : i32
        memref.store %sum, %m[%i] : memref<3xi32>
        gpu.terminator
      }
      async.yield
    }
    %rank = async.add_to_group %done, %group : !async.token
  }
  async.await_all %group
  %device = async.await %buffer : !async.value<memref<3xi32>>
  %host = memref.alloc() : memref<3xi32>
  gpu.memcpy %host, %device : memref<3xi32>, memref<3xi32>
  %all = vector.load %host[%c0] : memref<3xi32>, vector<3xi32>
  vector.print %all : vector<3xi32>
  return
}

// CHECK: ( 14, 15, 16 )
