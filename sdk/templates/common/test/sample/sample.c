#include "sample.h"

int answer(void) { return 42; }
