#include "harness/machine/memory_facts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/"

static uint64_t number_or(struct bb_text text, uint64_t otherwise) {
    return isdigit((unsigned char)text.chars[0]) ? strtoull(text.chars, NULL, 10) : otherwise;
}

/* Limits nest, so every ancestor counts. The page cache can be reclaimed, and does not. */
static uint64_t control_group_room_bytes(void) {
    uint64_t room =
        number_or(bb_read_line("/sys/fs/cgroup/memory/memory.limit_in_bytes"), UINT64_MAX);
    struct bb_text group =
        bb_format("/sys/fs/cgroup%s/", bb_read_field("/proc/self/cgroup", "0").chars);
    for (char *slash; (slash = strrchr(group.chars, '/')) != group.chars;) {
        *slash = '\0';
        uint64_t limit = number_or(bb_read_line("%s/memory.max", group.chars), UINT64_MAX);
        uint64_t used =
            number_or(bb_read_field(bb_format("%s/memory.stat", group.chars).chars, "anon"), 0);
        room = bb_min(room, limit - bb_min(used, limit));
    }
    return room;
}

uint64_t bb_available_memory_bytes(void) {
    uint64_t system_kib =
        number_or(bb_read_field("/proc/meminfo", "MemAvailable"), UINT64_MAX / 1024);
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    return bb_min(bb_min(system_kib * 1024, control_group_room_bytes()), address_space.rlim_cur);
}

size_t bb_huge_page_bytes(void) {
    size_t bytes = number_or(bb_read_line(HUGE_PAGES "hpage_pmd_size"), 0);
    /* From Linux 6.8, each size has a setting that can override the general one. */
    struct bb_text setting = bb_read_line(HUGE_PAGES "hugepages-%zukB/enabled", bytes / 1024);
    if (!setting.chars[0] || strstr(setting.chars, "[inherit]")) {
        setting = bb_read_line(HUGE_PAGES "enabled");
    }
    return strstr(setting.chars, "[never]") ? 0 : bytes;
}

struct bb_resident bb_resident_memory(void) {
    const char *path = "/proc/self/smaps_rollup";
    return (struct bb_resident){
        .anonymous_bytes = 1024 * (int64_t)number_or(bb_read_field(path, "Anonymous"), 0),
        .huge_bytes = 1024 * (int64_t)number_or(bb_read_field(path, "AnonHugePages"), 0),
    };
}
