#include "harness/verify/stepper.h"

#include <barrierbench/arch.h>

#include BB_ARCH_FILE(harness/verify/stepper)
