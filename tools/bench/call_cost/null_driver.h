// A CUDA driver that does nothing but count. Linked into a program, it is the one that the runtime
// finds.

#include <stdint.h>

typedef struct {
  uint64_t allocations;
  uint64_t launches;
  // Launches that no stream, event or wait puts after all earlier ones.
  uint64_t unordered_launches;
  uint64_t waits;
  void *last_launch_stream;
} null_driver_counts;

extern null_driver_counts null_driver;

int cuStreamCreate(void **stream, unsigned flags);
int cuStreamDestroy_v2(void *stream);
int cuStreamSynchronize(void *stream);
