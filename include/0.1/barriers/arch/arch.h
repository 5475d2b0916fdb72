/* A path of release 0.1.0, kept for plug-ins that were written for it. */
#include <barrierbench.h>
