// Which stream a call uses, what it waits for, and when a result's memory is used again.

#include "tests/runtime/check.h"
#include "tools/bench/call_cost/null_driver.h"
#include "tools/bench/call_cost/timed.h"

static timed_kernels kernels;

// Returns where the result was, which is freed at once.
static void *enqueue(void *stream) {
  static const int64_t shape[] = {64, 64};
  DLTensor x = drykiln_host_tensor((void *)4096, kDLFloat, 32, 2, shape);
  x.device.device_type = kDLCUDA;
  DLManagedTensorVersioned *result = NULL;
  SUCCEEDS(timed_enqueue_add(kernels, stream, &x, &x, &result));
  CHECK(null_driver.last_launch_stream == stream);
  void *data = result->dl_tensor.data;
  drykiln_tensor_free(result);
  return data;
}

int main(void) {
  enum { MANY = 2000 };
  void *streams[MANY];
  for (int i = 0; i < MANY; i++)
    cuStreamCreate(&streams[i], 0);
  SUCCEEDS(timed_open("cuda", &kernels));
  const uint64_t waits = null_driver.waits;

  // The caller's work on the first stream may still read its result, so only that stream reuses it.
  void *first = enqueue(streams[0]);
  CHECK(enqueue(streams[1]) != first && enqueue(NULL) != first && enqueue(streams[0]) == first);
  CHECK(null_driver.waits == waits);

  static const float row[64];
  drykiln_f32_2d x = {.data = row, .shape = {1, 64}}, sum = {0};
  SUCCEEDS(timed_call_add(kernels, x, x, &sum));
  CHECK(null_driver.last_launch_stream == drykiln_cuda_stream(kernels.handle));
  drykiln_tensor_free(sum.owner);

  for (int i = 0; i < MANY; i++)
    enqueue(streams[i]);
  CHECK(null_driver.allocations < 300);
  CHECK(null_driver.unordered_launches == 0);
  drykiln_close(kernels.handle);
  return 0;
}
