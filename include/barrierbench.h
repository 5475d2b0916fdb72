/* All that a barrier includes, whether it is built in or a plug-in.
 *
 *   cc -shared my.c -o my.so $(pkg-config --cflags --libs barrierbench)
 *   barrierbench verify --load my.so
 *
 * Read the first three headers. Look the others up when you need them. */
#ifndef BB_BARRIERBENCH_H
#define BB_BARRIERBENCH_H

// clang-format off
#include <barrierbench/barrier.h>    /* the fast paths, the traits and the declaration */
#include <barrierbench/steps.h>      /* loads, stores, copies and tallies, for fast paths */
#include <barrierbench/collector.h>  /* the collector half, and how it reports to `verify` */

#include <barrierbench/side_table.h> /* cards, bundles and bitmaps of your own */
#include <barrierbench/heap.h>       /* generations, regions, walking objects, and memory */
#include <barrierbench/queue_set.h>  /* the buffers behind a thread's queues */
#include <barrierbench/marker.h>     /* marking, from a snapshot or by incremental update */
#include <barrierbench/relocator.h>  /* moving objects, for a load barrier */
#include <barrierbench/cells.h>      /* allocating, freeing and promoting */
#include <barrierbench/counting.h>   /* reference counts */

/* Whole steps of the built-in barriers, and their collector halves. */
#include "barriers/card/g1_post.h"
#include "barriers/logging/log.h"
#include "barriers/satb/pre_barrier.h"

/* BB_DEFINE_BARRIER, and the loops that it inlines the fast paths into. */
#include "kernels/define.h"

#ifndef BB_BUILT_IN
#include <0.1/names.h>
#endif
// clang-format on

#endif
