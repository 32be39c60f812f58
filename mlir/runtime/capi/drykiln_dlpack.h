// Calls with DLPack tensors, on the host or on the device.
//
// Each call has `result_count` results, which must be the entry's number. Those that it stores are
// contiguous and row-major, outlive the library, and are freed by their deleters. After an error,
// all are NULL. A function that ends in `_into` takes the caller's contiguous buffers for them.
// NULL there says that a result is not wanted, or that it goes into its donated argument.
//
// Elements of 4 bits are packed. A DLTensor has no flags, so describe one that its producer marks
// DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED as having 8 bits, which an argument on the host may.

#ifndef DRYKILN_DLPACK_H
#define DRYKILN_DLPACK_H

#include "drykiln/dlpack.h"
#include "drykiln_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// Calls an entry and waits for it. Arguments and results are in host memory. An argument may have
// any strides, and a scalar has rank 0. No argument changes, since the entry works on copies.
drykiln_error *drykiln_call_dlpack(const drykiln_library *library, const char *entry,
                                   const DLTensor *const *arguments, size_t count,
                                   DLManagedTensorVersioned **results, size_t result_count);

// The buffer for a result may be an argument's. If the entry fails, none is written.
drykiln_error *drykiln_call_dlpack_into(const drykiln_library *library, const char *entry,
                                        const DLTensor *const *arguments, size_t count,
                                        const DLTensor *const *results, size_t result_count);

// Queues an entry on `stream`, with no copy and no wait. That is a CUstream or cudaStream_t in the
// device's primary context, or a hipStream_t. NULL is the default stream. drykiln_synchronize
// reports failures.
//
// A tensor argument is in that device's memory, contiguous and at a multiple of 16, and stays valid
// until the stream has run the call. A scalar argument is in host memory. Results are in device
// memory, and may be freed as soon as the last work that reads them is queued on `stream`.
//
// A donated argument is written in place, and its result is a view of the same memory. It must
// overlap no other argument. If the call fails, it holds unspecified values.
//
// If `stream` is being captured, the call goes into that graph. Its results and all else that it
// uses stay valid while the graph does. A call that must read a value from the device is refused.
//
// On a device other than "cuda" and "hip", `stream` is NULL, and tensors come from drykiln_upload
// or from earlier calls.
drykiln_error *drykiln_enqueue_dlpack(const drykiln_library *library, const char *entry,
                                      void *stream, const DLTensor *const *arguments, size_t count,
                                      DLManagedTensorVersioned **results, size_t result_count);

// The buffer for a result is on the same terms as a donated argument.
drykiln_error *drykiln_enqueue_dlpack_into(const drykiln_library *library, const char *entry,
                                           void *stream, const DLTensor *const *arguments,
                                           size_t count, const DLTensor *const *results,
                                           size_t result_count);

// Copies a host tensor to the library's device. On "cuda" the copy is a kDLCUDA tensor, and on
// "hip" a kDLROCM one. Elsewhere it is a kDLExtDev one, for this library and for those that were
// opened with the same weights.
drykiln_error *drykiln_upload(const drykiln_library *library, const DLTensor *from,
                              DLManagedTensorVersioned **tensor);

// Does drykiln_synchronize, and then copies a device tensor to a contiguous one on the host. So
// give it the library whose call wrote the tensor last.
drykiln_error *drykiln_download(const drykiln_library *library, const DLTensor *from,
                                const DLTensor *to);

// Describes contiguous host memory. `code` is a DLDataTypeCode.
static inline DLTensor drykiln_host_tensor(const void *data, uint8_t code, uint8_t bits,
                                           int32_t rank, const int64_t *shape) {
  DLTensor tensor = {
      (void *)(uintptr_t)data,     {kDLCPU, 0}, rank, {code, bits, 1},
      (int64_t *)(uintptr_t)shape, NULL,        0,
  };
  return tensor;
}

// Calls the tensor's deleter. Takes NULL.
static inline void drykiln_tensor_free(DLManagedTensorVersioned *tensor) {
  if (tensor && tensor->deleter)
    tensor->deleter(tensor);
}

#ifdef __cplusplus
}
#endif

#endif // DRYKILN_DLPACK_H
