// Calls the entries of a library from `drykiln compile`. Link with -ldrykiln_runtime.
// drykiln_dlpack.h adds calls with DLPack tensors, and on the caller's own CUDA or HIP stream.
//
// A function that can fail returns NULL on success, and otherwise an error that the caller frees.
// None aborts. Several threads may use one library at once; their calls take turns.

#ifndef DRYKILN_RUNTIME_H
#define DRYKILN_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct drykiln_error drykiln_error;
typedef struct drykiln_image drykiln_image;
typedef struct drykiln_library drykiln_library;
typedef struct drykiln_results drykiln_results;
typedef struct drykiln_weights drykiln_weights;

// The values of drykiln_array's `element`.
enum {
  DRYKILN_I1 = 1, // a byte of 0 or 1
  DRYKILN_I8 = 2,
  DRYKILN_I16 = 3,
  DRYKILN_I32 = 4,
  DRYKILN_I64 = 5, // MLIR's `index` too
  DRYKILN_UI8 = 6,
  DRYKILN_UI16 = 7,
  DRYKILN_UI32 = 8,
  DRYKILN_UI64 = 9,
  DRYKILN_F16 = 10,
  DRYKILN_BF16 = 11,
  DRYKILN_F32 = 12,
  DRYKILN_F64 = 13,
  DRYKILN_I4 = 14, // two to a byte over the whole array, the first in the low nibble
  DRYKILN_UI4 = 15,
  DRYKILN_F8E4M3FN = 16,
  DRYKILN_F8E5M2 = 17,
  DRYKILN_F8E4M3FNUZ = 18,
  DRYKILN_F8E5M2FNUZ = 19,
  DRYKILN_COMPLEX_F32 = 20,
  DRYKILN_COMPLEX_F64 = 21
};

// These have the layout of C's `float _Complex` and `double _Complex`, and of std::complex.
typedef struct drykiln_complex_f32 {
  float re, im;
} drykiln_complex_f32;
typedef struct drykiln_complex_f64 {
  double re, im;
} drykiln_complex_f64;

// A contiguous row-major array. A scalar has rank 0.
typedef struct drykiln_array {
  int32_t element;
  size_t rank;
  const int64_t *shape;
  const void *data;
} drykiln_array;

// The same, for a result to be written into. One of all zeros says that the result is not wanted,
// or that it goes into its donated argument.
typedef struct drykiln_output {
  int32_t element;
  size_t rank;
  const int64_t *shape;
  void *data;
} drykiln_output;

// UTF-8 text, which lasts as long as the error.
const char *drykiln_error_message(const drykiln_error *error);
void drykiln_error_free(drykiln_error *error);

// Opens a device, and loads the library's best code for it. `device` is "auto", "cuda", "hip",
// "vulkan", "sim" or "cpu", or one GPU of several, as "cuda:1". NULL means $DRYKILN_DEVICE, or
// "auto" if that is unset. When "auto" finds no GPU and takes the simulator, it says so on standard
// error.
drykiln_error *drykiln_open(const char *path, const char *device, drykiln_library **library);

// Like drykiln_open, for an object file that is linked into the program. Its generated header
// declares the image, and calls this.
drykiln_error *drykiln_open_image(const drykiln_image *image, const char *device,
                                  drykiln_library **library);

// Maps safetensors files. A path may also be the index of a sharded checkpoint, or a folder with
// either.
drykiln_error *drykiln_weights_open(const char *const *paths, size_t count,
                                    drykiln_weights **weights);

// Libraries that are open do not need them any more.
void drykiln_weights_free(drykiln_weights *weights);

// Like the two functions that open a library, for one with weights. Libraries that are opened on
// one device with the same `weights` share one copy of each there, which is freed with the last of
// them.
drykiln_error *drykiln_open_with_weights(const char *path, const char *device,
                                         const drykiln_weights *weights, drykiln_library **library);
drykiln_error *drykiln_open_image_with_weights(const drykiln_image *image, const char *device,
                                               const drykiln_weights *weights,
                                               drykiln_library **library);

// Waits for queued calls. Results stay valid.
void drykiln_close(drykiln_library *library);

// What was opened, such as "cuda (NVIDIA H100)". The text lasts as long as the library.
const char *drykiln_device(const drykiln_library *library);

// The target whose code was loaded, such as "sm_90a". The text lasts as long as the library.
const char *drykiln_target(const drykiln_library *library);

// Calls an entry and waits for it. Arguments and results are in host memory. No argument changes,
// since the entry works on copies.
drykiln_error *drykiln_call(const drykiln_library *library, const char *entry,
                            const drykiln_array *arguments, size_t count,
                            drykiln_results **results);

// Like drykiln_call, with a buffer of the caller's for each result. A buffer may be an argument's.
// If the entry fails, none is written.
drykiln_error *drykiln_call_into(const drykiln_library *library, const char *entry,
                                 const drykiln_array *arguments, size_t count,
                                 const drykiln_output *results, size_t result_count);

size_t drykiln_results_count(const drykiln_results *results);

// NULL past the last result. The array lasts as long as `results`.
const drykiln_array *drykiln_result(const drykiln_results *results, size_t position);

void drykiln_results_free(drykiln_results *results);

// The stream on which the library works: on "cuda" a CUstream in the device's primary context, and
// on "hip" a hipStream_t. NULL on any other device.
void *drykiln_stream(const drykiln_library *library);

// The same, but NULL if the device is not "cuda".
void *drykiln_cuda_stream(const drykiln_library *library);

// Queues an entry on that stream, with no copy and no wait.
//
// The `data` of each tensor argument is a device pointer, a multiple of 16, that stays valid until
// the stream has run the call. That of a scalar argument is a host pointer. That of each result is
// a device pointer; once the results are freed, later work on the stream may reuse their memory.
//
// A donated argument is written in place, and its result has the same `data`. It must overlap no
// other argument. If the call fails, it holds unspecified values.
drykiln_error *drykiln_enqueue(const drykiln_library *library, const char *entry,
                               const drykiln_array *arguments, size_t count,
                               drykiln_results **results);

// Like drykiln_enqueue, with device memory of the caller's for each result, on the same terms as a
// donated argument.
drykiln_error *drykiln_enqueue_into(const drykiln_library *library, const char *entry,
                                    const drykiln_array *arguments, size_t count,
                                    const drykiln_output *results, size_t result_count);

// Waits for queued calls, whose results are good only if this succeeds. Each thread that had calls
// queued when a kernel failed gets the error: from this, or from its next call that waits.
drykiln_error *drykiln_synchronize(const drykiln_library *library);

#ifdef __cplusplus
}
#endif

#endif // DRYKILN_RUNTIME_H
