// Closes a library from a handler that runs after HIP's own, as a global object's destructor does.

#include "check.h"

static drykiln_library *library;

static void close_library(void) {
  fputs("exiting\n", stderr);
  drykiln_close(library);
  fputs("closed\n", stderr);
}

int main(int count, char **arguments) {
  CHECK(count == 2 && atexit(close_library) == 0);
  SUCCEEDS(drykiln_open(arguments[1], "hip", &library));
  return 0;
}
