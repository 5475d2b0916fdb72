#include "harness/measure/moved_kernel.h"

#include <barrierbench/arch.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include BB_ARCH_FILE(support/arch/relocation)

/* The copy goes below the original, within the 128 MiB that an AArch64 call reaches. */
enum {
    SEARCH_STEP_BYTES = 1 << 20,
    SEARCH_STEPS = 96
};

enum {
    ALIGNMENT_BYTES = 64,
    SPREAD_BYTES = 4096,
    /* Seven is odd, so that the copies take each sixteenth of the spread once. */
    STRIDE_BYTES = 7 * SPREAD_BYTES / BB_KERNEL_COPIES
};

static const char no_relocations[] =
    "--code-offset needs the kernel's file unstripped, and linked with --emit-relocs";

/* The ELF file that holds a kernel. The loader has already accepted it, so it is not checked again.
 */
struct image {
    const char *bytes;
    size_t size_bytes;
    uintptr_t load_bias;
    const Elf64_Shdr *sections;
    size_t section_count;
};

static bool open_image(struct image *image, const void *code) {
    Dl_info info;
    struct link_map *map = NULL;
    struct stat status;
    if (!dladdr1(code, &info, (void **)&map, RTLD_DL_LINKMAP)) {
        return false;
    }
    int file = open(map->l_name[0] ? map->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    void *bytes = fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED) {
        return false;
    }
    const Elf64_Ehdr *header = bytes;
    *image = (struct image){bytes, (size_t)status.st_size, map->l_addr,
                            (const Elf64_Shdr *)((char *)bytes + header->e_shoff), header->e_shnum};
    return true;
}

static const Elf64_Sym *find_symbol(const struct image *image, const struct bb_kernel *kernel) {
    for (size_t section = 0; section < image->section_count; section++) {
        const Elf64_Shdr *table = &image->sections[section];
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image->bytes + table->sh_offset);
        size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof *symbols : 0;
        for (size_t index = 0; index < count; index++) {
            if (symbols[index].st_value + image->load_bias == (uintptr_t)kernel->run &&
                ELF64_ST_TYPE(symbols[index].st_info) == STT_FUNC) {
                return &symbols[index];
            }
        }
    }
    return NULL;
}

static const Elf64_Shdr *find_relocations(const struct image *image, const Elf64_Sym *symbol) {
    for (size_t section = 0; section < image->section_count; section++) {
        const Elf64_Shdr *table = &image->sections[section];
        if (table->sh_type == SHT_RELA && table->sh_info == symbol->st_shndx) {
            return table;
        }
    }
    return NULL;
}

static void *map_below(uintptr_t address, size_t bytes) {
    for (size_t step = 1; step <= SEARCH_STEPS && step * SEARCH_STEP_BYTES < address; step++) {
        char *wanted = (char *)(address - step * SEARCH_STEP_BYTES);
        void *mapping = mmap(wanted, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        if (mapping == wanted) {
            return mapping;
        }
        /* Linux before 4.17, and qemu-user, take the address for a hint. */
        if (mapping != MAP_FAILED) {
            munmap(mapping, bytes);
        }
    }
    return NULL;
}

/* Kernels have a section to themselves, so every reference out of one has a relocation. */
static bool relocate(const struct image *image, const Elf64_Shdr *table, const Elf64_Sym *symbol,
                     const struct bb_moved_kernel *moved) {
    const Elf64_Rela *relocations = (const Elf64_Rela *)(image->bytes + table->sh_offset);
    for (size_t index = 0; index < table->sh_size / sizeof *relocations; index++) {
        const Elf64_Rela *relocation = &relocations[index];
        size_t offset = relocation->r_offset - symbol->st_value;
        for (size_t copy = 0; offset < symbol->st_size && copy < BB_KERNEL_COPIES; copy++) {
            char *site = (char *)moved->copies[copy].run + offset;
            uint32_t word;
            memcpy(&word, site, sizeof word);
            if (!bb_cpu_move_reference(&word, ELF64_R_TYPE(relocation->r_info),
                                       relocation->r_offset + image->load_bias, (uintptr_t)site)) {
                return false;
            }
            memcpy(site, &word, sizeof word);
        }
    }
    return true;
}

static const char *move_from(const struct image *image, struct bb_moved_kernel *moved,
                             const struct bb_kernel *kernel, size_t first_place_bytes) {
    const Elf64_Sym *symbol = find_symbol(image, kernel);
    const Elf64_Shdr *relocations = symbol ? find_relocations(image, symbol) : NULL;
    if (!relocations) {
        return no_relocations;
    }
    size_t room_bytes = bb_round_up(symbol->st_size, SPREAD_BYTES) + SPREAD_BYTES;
    moved->mapping_bytes = BB_KERNEL_COPIES * room_bytes;
    size_t page_bytes = (size_t)getpagesize();
    moved->mapping =
        map_below((uintptr_t)kernel->run / page_bytes * page_bytes, moved->mapping_bytes);
    if (!moved->mapping) {
        return "there is no room for a copy of the kernel within reach of its slow paths";
    }
    for (size_t index = 0; index < BB_KERNEL_COPIES; index++) {
        char *copy = (char *)moved->mapping + index * room_bytes +
                     (first_place_bytes + index * STRIDE_BYTES) % SPREAD_BYTES;
        memcpy(copy, (const void *)kernel->run, symbol->st_size);
        moved->copies[index] = (struct bb_kernel){(__typeof__(kernel->run))copy, kernel->symbol};
    }
    if (!relocate(image, relocations, symbol, moved)) {
        return "the kernel has a reference that cannot be moved";
    }
    if (mprotect(moved->mapping, moved->mapping_bytes, PROT_READ | PROT_EXEC) != 0) {
        return "the system forbids making code, which --code-offset needs";
    }
    __builtin___clear_cache(moved->mapping, (char *)moved->mapping + moved->mapping_bytes);
    return NULL;
}

const char *bb_move_kernel(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                           size_t offset_bytes, uint64_t random_bits) {
    struct image image;
    *moved = (struct bb_moved_kernel){.mapping = NULL};
    if (!open_image(&image, (const void *)kernel->run)) {
        return no_relocations;
    }
    const char *error =
        move_from(&image, moved, kernel,
                  random_bits % SPREAD_BYTES / ALIGNMENT_BYTES * ALIGNMENT_BYTES + offset_bytes);
    munmap((void *)image.bytes, image.size_bytes);
    return error;
}

void bb_moved_kernel_release(struct bb_moved_kernel *moved) {
    if (moved->mapping) {
        munmap(moved->mapping, moved->mapping_bytes);
    }
}
