// Two generated headers and their objects in one C++ program, on every device.

#include <thread>
#include <vector>

#include "tests/bindings/every_kind.h"
#include "tests/runtime/check.h"
#include "tools/bench/call_cost/timed.h"

// The driver's functions, as a program with its own CUDA code would call them.
extern "C" {
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamDestroy_v2(void *stream);
int cuStreamSynchronize(void *stream);
int cuCtxSynchronize();
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream);
}

using Numbers = std::vector<int32_t>;

static void check_transpose(every_kind_kernels kernels, size_t rows, size_t columns) {
  Numbers x(rows * columns);
  unsigned seed = unsigned(rows);
  for (int32_t &number : x)
    number = rand_r(&seed);
  drykiln_i32_2d given = {x.data(), {int64_t(rows), int64_t(columns)}, nullptr}, y = {};
  SUCCEEDS(every_kind_call_transpose(kernels, given, &y));
  CHECK(y.shape[0] == given.shape[1] && y.shape[1] == given.shape[0]);
  for (size_t i = 0; i < x.size(); i++)
    CHECK(y.data[i % columns * rows + i / columns] == x[i]);
  drykiln_tensor_free(y.owner);
}

static void every_type_crosses(every_kind_kernels kernels) {
  uint16_t g, e, d;
  double f;
  int64_t c;
  int8_t b;
  bool a;
  SUCCEEDS(every_kind_call_scalars_0__(kernels, true, -5, -7000000000, 0x3c01, 0x3f81, 0.1, 65000,
                                       &g, &f, &e, &d, &c, &b, &a));
  CHECK(a && b == -5 && c == -7000000000 && d == 0x3c01 && e == 0x3f81 && f == 0.1 && g == 65000);
  SUCCEEDS(every_kind_call_open(kernels));
  SUCCEEDS(every_kind_call_const(kernels, &c));
  CHECK(c == 42);
}

static void complex_and_fp8_cross(every_kind_kernels kernels) {
  uint8_t a, c, e;
  drykiln_complex_f64 b;
  drykiln_complex_f32 d;
  SUCCEEDS(every_kind_call_small_scalars(kernels, 0xfd, {0.1, -2.5}, 0xba, {-0.5f, 7}, 12, &e, &d,
                                         &c, &b, &a));
  CHECK(a == 0xd && b.re == 0.1 && b.im == -2.5 && c == 0xba && d.re == -0.5f && d.im == 7 &&
        e == 12);
  drykiln_complex_f32_1d z;
  SUCCEEDS(every_kind_call_conjugate(kernels, {&d, {1}, nullptr}, &z));
  CHECK(z.data[0].re == -0.5f && z.data[0].im == -7);
  CHECK(z.owner->dl_tensor.dtype.code == kDLComplex && z.owner->dl_tensor.dtype.bits == 64);
  drykiln_tensor_free(z.owner);

  const float minus_three = -3;
  drykiln_f8E5M2FNUZ_1d narrow;
  SUCCEEDS(every_kind_call_eighths(kernels, {&minus_three, {1}, nullptr}, &narrow));
  CHECK(narrow.data[0] == 0xc6 && narrow.owner->dl_tensor.dtype.code == kDLFloat8_e5m2fnuz);
  drykiln_tensor_free(narrow.owner);
}

static void nibbles_cross(every_kind_kernels kernels) {
  const uint8_t packed[] = {0xe1, 0x78, 0x53};
  const int8_t values[] = {1, -2, -8, 7, 3};
  drykiln_i4_2d same;
  drykiln_i8_2d wide;
  SUCCEEDS(every_kind_call_nibbles(kernels, {packed, {1, 5}, nullptr}, &same, &wide));
  CHECK(memcmp(same.data, "\xe1\x78\x03", 3) == 0 && memcmp(wide.data, values, 5) == 0);
  CHECK(same.owner->dl_tensor.dtype.code == kDLInt && same.owner->dl_tensor.dtype.bits == 4);
  drykiln_tensor_free(same.owner);
  drykiln_tensor_free(wide.owner);

  const int64_t three[] = {1, 3};
  DLTensor unknown = drykiln_host_tensor(packed, kDLFloat4_e2m1fn, 4, 2, three);
  const DLTensor *mistaken[] = {&unknown}, *unwanted[] = {nullptr};
  FAILS_WITH(drykiln_call_dlpack_into(kernels.handle, "widen", mistaken, 1, unwanted, 1),
             "has the unknown type");

  // Strides count nibbles: this starts at the fifth, and goes backwards down each column.
  int64_t shape[] = {3, 2}, strides[] = {-2, 1};
  int8_t got[6];
  DLTensor strided = drykiln_host_tensor(packed + 2, kDLInt, 4, 2, shape);
  strided.strides = strides;
  const DLTensor into = drykiln_host_tensor(got, kDLInt, 8, 2, shape);
  uint8_t repacked[3];
  const DLTensor packed_into = drykiln_host_tensor(repacked, kDLInt, 4, 2, shape);
  const DLTensor *arguments[] = {&strided}, *results[] = {&packed_into, &into};
  SUCCEEDS(drykiln_call_dlpack_into(kernels.handle, "nibbles", arguments, 1, results, 2));
  CHECK(memcmp(got, "\x03\x05\xf8\x07\x01\xfe", 6) == 0);
  CHECK(memcmp(repacked, "\x53\x78\xe1", 3) == 0);
}

// Each thread gets its own results and its own errors.
static void threads_share(every_kind_kernels kernels) {
  std::vector<std::thread> threads;
  for (size_t thread = 0; thread < 4; thread++)
    threads.emplace_back([=] {
      for (size_t round = 0; round < 5; round++) {
        check_transpose(kernels, 7 * thread, 3 + round);
        const int32_t index = 3;
        drykiln_i32_1d y;
        FAILS_WITH(every_kind_call_pick(kernels, {&index, {1}, nullptr}, &y), "every_kind.mlir:");
      }
    });
  for (std::thread &thread : threads)
    thread.join();
}

static DLTensor upload(const Numbers &numbers, const int64_t *length, void *stream) {
  DLTensor tensor = drykiln_host_tensor(nullptr, kDLInt, 32, 1, length);
  tensor.device.device_type = kDLCUDA;
  tensor.byte_offset = 32;
  CHECK(cuMemAlloc_v2(&tensor.data, 32 + 4 * numbers.size()) == 0);
  CHECK(cuMemcpyHtoDAsync_v2((char *)tensor.data + 32, numbers.data(), 4 * numbers.size(),
                             stream) == 0);
  return tensor;
}

static void enter_context() {
  void *context;
  CHECK(cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxPushCurrent_v2(context) == 0);
}

static void device_buffers_cross(every_kind_kernels kernels) {
  void *stream;
  CHECK(cuStreamCreate(&stream, 0) == 0);
  const int64_t three = 3;
  DLTensor good = upload({2, 0, 1}, &three, stream), bad = upload({2, 3, 1}, &three, stream);

  DLManagedTensorVersioned *y;
  Numbers picked(3);
  SUCCEEDS(every_kind_enqueue_pick(kernels, stream, &good, &y));
  CHECK(y->dl_tensor.device.device_type == kDLCUDA && y->dl_tensor.shape[0] == 3);
  CHECK(cuMemcpyDtoHAsync_v2(picked.data(), y->dl_tensor.data, 12, stream) == 0);
  drykiln_tensor_free(y);
  SUCCEEDS(drykiln_synchronize(kernels.handle));
  CHECK(cuStreamSynchronize(stream) == 0 && (picked == Numbers{30, 10, 20}));

  // Another thread's call comes upon the failure first, and neither takes it nor hides it.
  SUCCEEDS(every_kind_enqueue_pick(kernels, stream, &bad, &y));
  drykiln_tensor_free(y);
  std::thread(check_transpose, kernels, 2, 3).join();
  FAILS_WITH(drykiln_synchronize(kernels.handle), "every_kind.mlir:");
  SUCCEEDS(drykiln_synchronize(kernels.handle));

  FAILS_WITH(every_kind_enqueue_pick(kernels, &picked, &good, &y), "could not use the stream");
  check_transpose(kernels, 2, 3);
  int64_t stride = 2;
  good.strides = &stride;
  FAILS_WITH(every_kind_enqueue_pick(kernels, stream, &good, &y), "must be contiguous");
  bad.byte_offset = 4;
  FAILS_WITH(every_kind_enqueue_pick(kernels, stream, &bad, &y), "multiple of 16");
  bad.device.device_id = 1;
  FAILS_WITH(every_kind_enqueue_pick(kernels, stream, &bad, &y),
             "is on cuda:1, and the library is open on cuda:0");
  bad.device.device_type = kDLCPU;
  FAILS_WITH(every_kind_enqueue_pick(kernels, stream, &bad, &y), "is in host memory");
}

// Queues @pick of one index and a copy of its result to `picked`, and frees the result.
static void enqueue_pick(every_kind_kernels kernels, void *stream, int32_t index, int32_t *picked) {
  const int64_t one = 1;
  DLTensor indices = upload({index}, &one, stream);
  DLManagedTensorVersioned *y;
  SUCCEEDS(every_kind_enqueue_pick(kernels, stream, &indices, &y));
  CHECK(cuMemcpyDtoHAsync_v2(picked, y->dl_tensor.data, 4, stream) == 0);
  drykiln_tensor_free(y);
}

// A result's memory must not go to a call that need not come after the copy that reads it.
static void one_handle_names_several_streams(every_kind_kernels kernels) {
  Numbers picked(3);
  void *handles[3];
  for (size_t i = 0; i < 3; i++) {
    CHECK(cuStreamCreate(&handles[i], 0) == 0);
    enqueue_pick(kernels, handles[i], int32_t(i), &picked[i]);
    CHECK(cuStreamDestroy_v2(handles[i]) == 0 && handles[i] == handles[0]);
  }
  CHECK(cuCtxSynchronize() == 0 && (picked == Numbers{10, 20, 30}));

  void *const per_thread = reinterpret_cast<void *>(2);
  for (size_t i = 0; i < 3; i++)
    std::thread([&] {
      enter_context();
      enqueue_pick(kernels, per_thread, int32_t(2 - i), &picked[i]);
    }).join();
  CHECK(cuCtxSynchronize() == 0 && (picked == Numbers{30, 20, 10}));
  SUCCEEDS(drykiln_synchronize(kernels.handle));
}

int main() {
  for (const char *device : {"cpu", "sim", "vulkan", "cuda"}) {
    every_kind_kernels kernels;
    SUCCEEDS(every_kind_open(device, &kernels));
    puts(drykiln_device(kernels.handle));
    every_type_crosses(kernels);
    complex_and_fp8_cross(kernels);
    nibbles_cross(kernels);
    threads_share(kernels);
    if (drykiln_cuda_stream(kernels.handle)) {
      enter_context();
      device_buffers_cross(kernels);
      one_handle_names_several_streams(kernels);
    } else {
      SUCCEEDS(every_kind_enqueue_open(kernels, nullptr));
      FAILS_WITH(every_kind_enqueue_open(kernels, &kernels), "cannot work on a CUDA or HIP stream");
    }
    drykiln_close(kernels.handle);
  }

  timed_kernels other;
  FAILS_WITH(timed_open("vulkan", &other), "compile it with `--target");
  SUCCEEDS(timed_open("cuda", &other));
  const std::vector<float> row(64, 1.5);
  drykiln_f32_2d x = {row.data(), {1, 64}, nullptr}, sum = {};
  SUCCEEDS(timed_call_add(other, x, x, &sum));
  drykiln_close(other.handle);
  CHECK(sum.data[63] == 3);
  drykiln_tensor_free(sum.owner);
}
