// Uses the C interface on the library named by its argument, and prints the device.

#include <math.h>

#include "tests/runtime/check.h"

static const float two = 2;
static const int64_t three = 3;

static drykiln_array floats(const void *data) {
  return (drykiln_array){DRYKILN_F32, 1, &three, data};
}

static void call_with_host_arrays(const drykiln_library *library) {
  float x[] = {1, 2, 3};
  drykiln_array arguments[] = {{DRYKILN_F32, 0, NULL, &two}, floats(x)};
  drykiln_results *results;
  SUCCEEDS(drykiln_call(library, "main", arguments, 2, &results));
  const drykiln_array *y = drykiln_result(results, 0);
  CHECK(drykiln_results_count(results) == 1 && drykiln_result(results, 1) == NULL);
  CHECK(y->element == DRYKILN_F32 && y->rank == 1 && y->shape[0] == 3);
  CHECK(memcmp(y->data, (float[]){12, 24, 36}, sizeof x) == 0);
  drykiln_results_free(results);

  x[1] = NAN;
  FAILS_WITH(drykiln_call(library, "main", arguments, 2, &results), "axpy.mlir:7:3: x is NaN");
  CHECK(results == NULL);
  FAILS_WITH(drykiln_call(library, "main", arguments, 1, &results), "takes 2 argument");
  FAILS_WITH(drykiln_call(library, "other", arguments, 2, &results), "no entry @other");
  FAILS_WITH(drykiln_call(library, "main", NULL, 2, &results), "`arguments` is NULL");
  arguments[1].element = DRYKILN_BF16;
  FAILS_WITH(drykiln_call(library, "main", arguments, 2, &results), "is tensor<3xbf16>");
  arguments[1].element = 0;
  FAILS_WITH(drykiln_call(library, "main", arguments, 2, &results), "not an element type");
  arguments[1] = floats(NULL);
  FAILS_WITH(drykiln_call(library, "main", arguments, 2, &results), "`data` is NULL");
  arguments[1].shape = (int64_t[]){-3};
  FAILS_WITH(drykiln_call(library, "main", arguments, 2, &results), "negative size");
}

// The driver's functions, as a program with its own CUDA code would call them.
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream);

static void enqueue_with_device_arrays(const drykiln_library *library, void *stream) {
  float host[] = {1, 2, 3};
  void *context, *x;
  CHECK(cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxPushCurrent_v2(context) == 0);
  CHECK(cuMemAlloc_v2(&x, sizeof host) == 0);
  CHECK(cuMemcpyHtoDAsync_v2(x, host, sizeof host, stream) == 0);

  // The second call takes the first one's result.
  drykiln_array arguments[] = {{DRYKILN_F32, 0, NULL, &two}, floats(x)};
  drykiln_results *first, *second;
  SUCCEEDS(drykiln_enqueue(library, "main", arguments, 2, &first));
  arguments[1] = *drykiln_result(first, 0);
  SUCCEEDS(drykiln_enqueue(library, "main", arguments, 2, &second));
  drykiln_results_free(first);
  CHECK(cuMemcpyDtoHAsync_v2(host, drykiln_result(second, 0)->data, sizeof host, stream) == 0);
  SUCCEEDS(drykiln_synchronize(library));
  CHECK(memcmp(host, (float[]){34, 68, 102}, sizeof host) == 0);
  drykiln_results_free(second);

  host[0] = NAN;
  CHECK(cuMemcpyHtoDAsync_v2(x, host, sizeof host, stream) == 0);
  arguments[1] = floats(x);
  SUCCEEDS(drykiln_enqueue(library, "main", arguments, 2, &first));
  FAILS_WITH(drykiln_synchronize(library), "x is NaN");
  drykiln_results_free(first);
  arguments[1] = floats((char *)x + 4);
  FAILS_WITH(drykiln_enqueue(library, "main", arguments, 2, &first), "multiple of 16");
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  drykiln_library *library;
  FAILS_WITH(drykiln_open("absent.so", NULL, &library), "cannot open absent.so");
  FAILS_WITH(drykiln_open(arguments[1], "tpu", &library), "unknown device `tpu`");
  FAILS_WITH(drykiln_open(NULL, NULL, &library), "`path` is NULL");
  SUCCEEDS(drykiln_open(arguments[1], NULL, &library));
  puts(drykiln_device(library));

  call_with_host_arrays(library);
  void *stream = drykiln_cuda_stream(library);
  drykiln_results *results;
  if (stream)
    enqueue_with_device_arrays(library, stream);
  else
    FAILS_WITH(drykiln_enqueue(library, "main", NULL, 0, &results), "needs the cuda or hip");
  drykiln_close(library);
  return 0;
}
