#include "harness/causes/own_data.h"

#include <link.h>
#include <stdbool.h>

struct search {
    uintptr_t code;
    uint64_t hash;
};

/* FNV-1a. A sanitizer would object to the gaps that it has put between variables. */
static __attribute__((no_sanitize("address"))) int hash_if_owner(struct dl_phdr_info *file,
                                                                 size_t info_bytes, void *state) {
    (void)info_bytes;
    struct search *search = state;
    const Elf64_Phdr *end = file->dlpi_phdr + file->dlpi_phnum;
    bool is_owner = false;
    for (const Elf64_Phdr *segment = file->dlpi_phdr; segment < end; segment++) {
        is_owner |= search->code - file->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    for (const Elf64_Phdr *segment = file->dlpi_phdr; is_owner && segment < end; segment++) {
        const uint8_t *bytes = (const uint8_t *)(file->dlpi_addr + segment->p_vaddr);
        bool is_data = segment->p_type == PT_LOAD && (segment->p_flags & PF_W);
        for (size_t index = 0; is_data && index < segment->p_memsz; index++) {
            search->hash = (search->hash ^ bytes[index]) * 0x100000001b3;
        }
    }
    return is_owner;
}

uint64_t bb_hash_own_data(const void *code) {
    struct search search = {(uintptr_t)code, 0xcbf29ce484222325};
    dl_iterate_phdr(hash_if_owner, &search);
    return search.hash;
}
