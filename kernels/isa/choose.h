// The instruction sets of this build, by number, the fastest first.
#pragma once

#include "../operator.h"

enum { MOST_INSTRUCTION_SETS = 8 }; // choose.c does not compile with more

EXPORTED const char *edgemt_isa_name(int set); // NULL past the last
EXPORTED int edgemt_isa_is_present(int set);
const Operator *const *operators_of(int set);
