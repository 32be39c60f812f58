// Assertions that hold in any compilation mode.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drykiln_runtime.h"

#define CHECK(condition) check(condition, __LINE__, #condition)
#define SUCCEEDS(call) fails_with(call, NULL, __LINE__)
#define FAILS_WITH(call, words) fails_with(call, words, __LINE__)

static void check(int holds, int line, const char *what) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
  }
}

static void fails_with(drykiln_error *error, const char *words, int line) {
  const char *message = drykiln_error_message(error);
  check(words ? error && strstr(message, words) : !error, line, message);
  drykiln_error_free(error);
}
