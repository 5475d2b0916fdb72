#ifndef BB_RUNTIME_GEOMETRY_H
#define BB_RUNTIME_GEOMETRY_H

#include <barrierbench/shift_sites.h>

/* Patches a barrier's card and region shifts. No kernel may be running. False if the system forbids
 * changing code. */
bool bb_geometry_apply(struct bb_shift_sites sites, unsigned card_shift, unsigned region_shift);

#endif
