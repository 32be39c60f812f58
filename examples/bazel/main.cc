#include <cstdio>

#include "saxpy.h"

int main() {
  const float x[] = {1, 2, 3}, y[] = {10, 20, 30};
  saxpy_kernels kernels = {};
  drykiln_f32_1d result = {};
  drykiln_error *error = saxpy_open(nullptr, &kernels);
  if (!error)
    error = saxpy_call_main(kernels, 2, {x, {3}}, {y, {3}}, &result);
  if (error)
    std::fprintf(stderr, "%s\n", drykiln_error_message(error));
  else
    std::printf("[%.1f, %.1f, %.1f]\n", result.data[0], result.data[1], result.data[2]);

  const int status = error != nullptr;
  drykiln_error_free(error);
  drykiln_tensor_free(result.owner);
  drykiln_close(kernels.handle);
  return status;
}
