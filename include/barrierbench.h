/* All that a plug-in includes. docs/plug-ins.md says which of these names are the interface.
 *
 *   cc -shared my.c -o my.so $(pkg-config --cflags --libs barrierbench)
 *   barrierbench verify --load my.so */
#ifndef BB_BARRIERBENCH_H
#define BB_BARRIERBENCH_H

#include "barriers/card/g1_post.h"
#include "barriers/logging/log.h"
#include "barriers/satb/pre_barrier.h"
#include "kernels/define.h"
#include "runtime/gc/marker.h"
#include "runtime/queue_memory.h"

#endif
