#ifndef BB_RUNTIME_HEAP_SIDE_TABLE_H
#define BB_RUNTIME_HEAP_SIDE_TABLE_H

#include <barrierbench/side_table.h>

bool bb_table_shape_is_valid(struct bb_table_shape shape);

/* Gives every entry its clean value, unseen. */
void bb_side_table_clean(struct bb_side_table table, const struct bb_heap *heap);

#endif
