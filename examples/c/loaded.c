// Opens the library that its argument names, and calls an entry by name.

#include <stdio.h>

#include <drykiln_runtime.h>

int main(int count, char **words) {
  const int64_t shape[] = {3};
  const drykiln_array arguments[] = {{DRYKILN_F32, 1, shape, (float[]){1, 2, 3}},
                                     {DRYKILN_F32, 1, shape, (float[]){4, 6, 3}}};
  drykiln_library *library = NULL;
  drykiln_results *results = NULL;
  drykiln_error *failure = drykiln_open(count > 1 ? words[1] : "distance.so", NULL, &library);
  if (!failure)
    failure = drykiln_call(library, "main", arguments, 2, &results);
  if (failure) {
    fprintf(stderr, "%s\n", drykiln_error_message(failure));
    return 1;
  }
  printf("%g\n", *(const float *)drykiln_result(results, 0)->data);
  drykiln_results_free(results);
  drykiln_close(library);
  return 0;
}
