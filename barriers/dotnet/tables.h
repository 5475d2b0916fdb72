/* .NET's side tables, as its helper and its collector half see them. */
#ifndef BB_BARRIERS_DOTNET_TABLES_H
#define BB_BARRIERS_DOTNET_TABLES_H

#include <barrierbench/collector.h>

enum bb_dotnet_table {
    BB_DOTNET_CARDS,
    BB_DOTNET_BUNDLES,
    BB_DOTNET_WRITE_WATCH,
    BB_DOTNET_GENERATIONS /* zero for the youngest */
};

/* Log 2 of the heap bytes that each describes. Zero is clean in the first three tables. */
enum {
    BB_DOTNET_CARD_BIT_SHIFT = 8,
    BB_DOTNET_CARD_BYTE_SHIFT = 11,
    BB_DOTNET_WATCH_SHIFT = 12,
    BB_DOTNET_BUNDLE_SHIFT = 21,
    BB_DOTNET_REGION_SHIFT = 22,
    BB_DOTNET_DIRTY = 0xff
};

/* Indices of constants.own: the bounds of the range in which a younger object may lie. */
enum {
    BB_DOTNET_LOWEST,
    BB_DOTNET_END
};

extern const struct bb_collector bb_dotnet_collector;

#endif
