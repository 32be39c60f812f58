// Calls kernels that are linked into the program, through their generated header.

#include <stdio.h>

#include "distance.h"

int main(void) {
  drykiln_f32_1d x = {.data = (float[]){1, 2, 3}, .shape = {3}};
  drykiln_f32_1d y = {.data = (float[]){4, 6, 3}, .shape = {3}};
  drykiln_f32_0d distance = {0};
  distance_kernels kernels = {0};
  drykiln_error *error = distance_open(NULL, &kernels);
  if (!error)
    error = distance_call_main(kernels, x, y, &distance);
  if (error)
    fprintf(stderr, "%s\n", drykiln_error_message(error));
  else
    printf("%g\n", *distance.data);

  int status = error != NULL;
  drykiln_error_free(error);
  drykiln_tensor_free(distance.owner);
  drykiln_close(kernels.handle);
  return status;
}
