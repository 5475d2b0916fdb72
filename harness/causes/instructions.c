#include "harness/causes/instructions.h"

#include <barrierbench/arch.h>

#include BB_ARCH_FILE(harness/causes/instructions)
