#include "runtime/geometry.h"

#include <barrierbench/arch.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool protect(char *address, size_t bytes, int protection) {
    uintptr_t start = (uintptr_t)address & -(uintptr_t)getpagesize();
    return mprotect((void *)start, (uintptr_t)address + bytes - start, protection) == 0;
}

bool bb_geometry_apply(struct bb_shift_sites sites, unsigned card_shift, unsigned region_shift) {
    for (const struct bb_shift_site *site = sites.begin; site < sites.end; site++) {
        uint32_t tail; /* the instruction's last four bytes */
        char *address = (char *)((uintptr_t)site + (uintptr_t)site->end_offset - sizeof tail);
        memcpy(&tail, address, sizeof tail);
        uint32_t patched =
            bb_cpu_with_shift(tail, site->kind == BB_CARD_SHIFT_SITE ? card_shift : region_shift);
        if (patched == tail) {
            continue;
        }
        /* Still executable, since this function may share the page. */
        if (!protect(address, sizeof tail, PROT_READ | PROT_WRITE | PROT_EXEC)) {
            return false;
        }
        memcpy(address, &patched, sizeof patched);
        protect(address, sizeof tail, PROT_READ | PROT_EXEC);
        __builtin___clear_cache(address, address + sizeof tail);
    }
    return true;
}
