#include "harness/cli/plug_ins.h"

#include "harness/cli/values.h"
#include "harness/plug_ins/chatter.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/watch.h"
#include "kernels/plug_in.h"
#include "support/memory.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char recipe[] = "cc -shared my.c -o my.so $(pkg-config --cflags --libs barrierbench)";

/* A plug-in offers its barriers from constructors, which run inside dlopen. Refusing one there
 * would exit with the loader's lock held, so the offers are kept here and checked afterwards. */
static struct bb_offer offers[BB_PLUG_IN_BARRIER_LIMIT + 1];
static size_t offer_count;

void bb_plug_in_offer(struct bb_offer offer) {
    if (offer_count < BB_LENGTH(offers)) {
        offers[offer_count++] = offer;
    }
}

static void check_contents(const char *path, const char *bytes, size_t size_bytes) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    if (memcmp(bytes, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN) {
        bb_refuse("--load: '%s' is not a plug-in: it is not a shared object; make one with: %s",
                  path, recipe);
    }
    /* dlopen would crash on a file that is cut short. The section table comes last, so look for its
     * end. */
    if (header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize > size_bytes) {
        bb_refuse("--load: '%s' is cut short", path);
    }
    const char *stamp = memmem(bytes, size_bytes, BB_STAMP_PREFIX, strlen(BB_STAMP_PREFIX));
    const char *digits = stamp ? stamp + strlen(BB_STAMP_PREFIX) : bytes;
    int room = (int)bb_min((size_t)(bytes + size_bytes - digits), 9);
    long version = strtol(bb_format("%.*s", room, digits).chars, NULL, 10);
    if (version <= 0) {
        bb_refuse("--load: '%s' is not a plug-in: it has no BB_DEFINE_BARRIER", path);
    }
    if (version != BB_INTERFACE_VERSION) {
        bb_refuse("--load: '%s' was built for interface version %ld, and this barrierbench has "
                  "version %d; compile it again",
                  path, version, BB_INTERFACE_VERSION);
    }
}

static void check_file(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0) {
        bb_refuse("--load: cannot read '%s': %s", path, strerror(errno));
    }
    size_t size_bytes = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || size_bytes < sizeof(Elf64_Ehdr)) {
        bb_refuse("--load: '%s' is not a plug-in: it is not a shared object; make one with: %s",
                  path, recipe);
    }
    void *bytes = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) {
        bb_refuse("--load: cannot read '%s': %s", path, strerror(errno));
    }
    check_contents(path, bytes, size_bytes);
    munmap(bytes, size_bytes);
    close(file);
}

/* Its destructors will run in this process too, where they could spoil the exit status. */
static void open_and_close(void *whole_path) {
    void *library = dlopen(whole_path, RTLD_NOW | RTLD_LOCAL);
    if (library) {
        dlclose(library);
    }
}

void bb_vet_plug_in(const char *path) {
    check_file(path);
    char *whole_path = bb_checked(realpath(path, NULL));
    static const volatile sig_atomic_t never;
    struct bb_text death = bb_watch((struct bb_watched){open_and_close, whole_path, true, &never});
    free(whole_path);
    if (death.chars[0]) {
        bb_refuse("--load: '%s': %s while it was being loaded or unloaded", path, death.chars);
    }
}

void bb_load_plug_in(const char *path) {
    check_file(path);
    /* dlopen would search the library path for a name that has no slash. */
    char *whole_path = bb_checked(realpath(path, NULL));
    offer_count = 0;
    int output = bb_divert_chatter();
    void *library = dlopen(whole_path, RTLD_NOW | RTLD_LOCAL);
    bb_end_diversion(output);
    /* Exit handlers run in reverse order, so this precedes the plug-in's own. */
    atexit(bb_divert_chatter_for_good);
    if (!library) {
        const char *error = dlerror();
        /* That is how glibc reports a file for another processor. */
        bb_refuse("--load: '%s' cannot be loaded: %s", path,
                  strstr(error, "No such file") && strstr(error, whole_path)
                      ? "it was built for another architecture"
                      : error);
    }
    free(whole_path);
    bool has_rivals = dlsym(library, "bb_has_rivals");
    for (size_t index = 0; index < offer_count; index++) {
        const struct bb_offer *offer = &offers[index];
        if (offer->layout != bb_interface_layout()) {
            bb_refuse("--load: '%s' was built with the headers of another barrierbench; compile it "
                      "again",
                      path);
        }
        const char *fault =
            (has_rivals ? bb_rival_add : bb_barrier_add)(offer->barrier, path, offer->compiler);
        if (fault) {
            bb_refuse("--load: '%s': the barrier '%.80s' %s", path,
                      offer->barrier->name ? offer->barrier->name : "", fault);
        }
    }
}
