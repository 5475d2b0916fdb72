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

/* The copy goes within the 128 MiB that an AArch64 call reaches. It goes below the original if it
 * can, but a case's own heaps may have taken all the addresses below a plug-in. */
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
    "a replay or --code-offset needs the kernel's file unstripped, and linked with --emit-relocs";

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

static const Elf64_Sym *find_symbol(const struct image *image, const void *address) {
    for (size_t section = 0; section < image->section_count; section++) {
        const Elf64_Shdr *table = &image->sections[section];
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image->bytes + table->sh_offset);
        size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof *symbols : 0;
        for (size_t index = 0; index < count; index++) {
            if ((uintptr_t)address - image->load_bias - symbols[index].st_value <
                    symbols[index].st_size &&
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

static void *map_beside(uintptr_t address, intptr_t step_bytes, size_t bytes) {
    for (intptr_t step = 1; step <= SEARCH_STEPS && (intptr_t)address + step * step_bytes > 0;
         step++) {
        char *wanted = (char *)address + step * step_bytes;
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

void *bb_map_near(const void *code, size_t bytes) {
    uintptr_t address = (uintptr_t)code & -(uintptr_t)getpagesize();
    void *below = map_beside(address, -SEARCH_STEP_BYTES, bytes);
    return below ? below : map_beside(address, SEARCH_STEP_BYTES, bytes);
}

char *bb_copy_at(const struct bb_moved_kernel *moved, size_t index) {
    struct bb_arrangement places = moved->places;
    return (char *)moved->mapping + index * places.stride_bytes +
           (places.first_bytes + index * places.twist_bytes) % SPREAD_BYTES;
}

/* Kernels have a section to themselves, so every reference out of one has a relocation. */
static bool relocate(const struct image *image, const Elf64_Shdr *table, const Elf64_Sym *symbol,
                     const struct bb_moved_kernel *moved) {
    const Elf64_Rela *relocations = (const Elf64_Rela *)(image->bytes + table->sh_offset);
    for (size_t index = 0; index < table->sh_size / sizeof *relocations; index++) {
        const Elf64_Rela *relocation = &relocations[index];
        size_t offset = relocation->r_offset - symbol->st_value;
        for (size_t copy = 0; offset < symbol->st_size && copy < moved->places.count; copy++) {
            char *site = bb_copy_at(moved, copy) + offset;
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
                             const struct bb_kernel *kernel, struct bb_arrangement places) {
    const Elf64_Sym *symbol = find_symbol(image, (const void *)kernel->run);
    const Elf64_Shdr *relocations = symbol ? find_relocations(image, symbol) : NULL;
    if (!relocations) {
        return no_relocations;
    }
    if (places.stride_bytes == 0) {
        places.stride_bytes = bb_round_up(symbol->st_size, SPREAD_BYTES) + SPREAD_BYTES;
    }
    moved->mapping_bytes = places.count * places.stride_bytes + SPREAD_BYTES;
    moved->places = places;
    moved->mapping = bb_map_near((const void *)kernel->run, moved->mapping_bytes);
    if (!moved->mapping) {
        return "there is no room for a copy of the kernel within reach of its slow paths";
    }
    for (size_t index = 0; index < places.count; index++) {
        memcpy(bb_copy_at(moved, index), (const void *)kernel->run, symbol->st_size);
    }
    for (size_t index = 0; index < BB_KERNEL_COPIES; index++) {
        char *entry = bb_copy_at(moved, places.twist_bytes ? index : 0);
        moved->copies[index] = (struct bb_kernel){(__typeof__(kernel->run))entry, kernel->symbol};
    }
    if (!relocate(image, relocations, symbol, moved)) {
        return "the kernel has a reference that cannot be moved";
    }
    if (mprotect(moved->mapping, moved->mapping_bytes, PROT_READ | PROT_EXEC) != 0) {
        return "the system forbids making code, which a replay or --code-offset needs";
    }
    __builtin___clear_cache(moved->mapping, (char *)moved->mapping + moved->mapping_bytes);
    return NULL;
}

static const char *move(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                        struct bb_arrangement places) {
    struct image image;
    *moved = (struct bb_moved_kernel){.mapping = NULL};
    if (!open_image(&image, (const void *)kernel->run)) {
        return no_relocations;
    }
    const char *error = move_from(&image, moved, kernel, places);
    munmap((void *)image.bytes, image.size_bytes);
    return error;
}

const char *bb_move_kernel(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                           size_t offset_bytes, uint64_t random_bits) {
    size_t first_bytes =
        random_bits % SPREAD_BYTES / ALIGNMENT_BYTES * ALIGNMENT_BYTES + offset_bytes;
    const char *error = move(
        moved, kernel, (struct bb_arrangement){BB_KERNEL_COPIES, 0, first_bytes, STRIDE_BYTES});
    for (size_t index = 0; error && index < BB_KERNEL_COPIES; index++) {
        moved->copies[index] = *kernel;
    }
    return error;
}

const char *bb_copy_kernel_for_sites(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                                     size_t site_count, size_t stride_bytes, size_t offset_bytes) {
    return move(moved, kernel, (struct bb_arrangement){site_count, stride_bytes, offset_bytes, 0});
}

struct bb_function bb_function_at(const void *address) {
    struct image image;
    struct bb_function function = {NULL, 0};
    if (!open_image(&image, address)) {
        return function;
    }
    const Elf64_Sym *symbol = find_symbol(&image, address);
    if (symbol) {
        function =
            (struct bb_function){(char *)(symbol->st_value + image.load_bias), symbol->st_size};
    }
    munmap((void *)image.bytes, image.size_bytes);
    return function;
}

void bb_moved_kernel_release(struct bb_moved_kernel *moved) {
    if (moved->mapping) {
        munmap(moved->mapping, moved->mapping_bytes);
    }
}
