// The instruction sets of this build, by number, the fastest first.
#pragma once

#include "../operator.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { MOST_INSTRUCTION_SETS = 4 };

EXPORTED const char *edgemt_isa_name(int set); // NULL past the last
EXPORTED int edgemt_isa_is_present(int set);
const Operator *const *operators_of(int set);
