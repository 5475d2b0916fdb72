#include "harness/output/provenance.h"

#include "kernels/plug_in.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Every row repeats it. */
    COMMAND_LIMIT_CHARACTERS = 2000
};

const char bb_version[] = BB_VERSION;
const char bb_build_flags[] = BB_BUILD_FLAGS;
const char bb_compiler[] = BB_COMPILER;

struct bb_provenance bb_provenance_here(uint64_t seed, const struct bb_counter_plan *counters) {
    struct bb_provenance provenance = {
        .cpu_model = bb_cpu_model(), .seed = seed, .counters = counters};
    gethostname(provenance.host.chars, sizeof provenance.host.chars - 1);
    struct utsname system;
    if (uname(&system) == 0) {
        provenance.os_kernel = bb_format("%s %s", system.sysname, system.release);
    }
    time_t now = time(NULL);
    struct tm parts;
    if (gmtime_r(&now, &parts)) {
        strftime(provenance.started.chars, sizeof provenance.started.chars, "%FT%TZ", &parts);
    }
    return provenance;
}

/* In ASCII, since a file's name need not be the UTF-8 that a CSV is. */
static void append_word(char **text, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    const char *quote = word[0] && !word[strspn(word, plain)] ? "" : "'";
    bb_join(text, " ", "%s", quote);
    for (size_t index = 0; word[index] && index < COMMAND_LIMIT_CHARACTERS; index++) {
        unsigned char byte = (unsigned char)word[index];
        if (byte == '\'' || byte < ' ' || byte > '~') {
            bb_join(text, "", "'$'\\x%02x''", byte);
        } else {
            bb_join(text, "", "%c", byte);
        }
    }
    bb_join(text, "", "%s", quote);
}

char *bb_provenance_command(const struct bb_provenance *provenance) {
    char *text = NULL;
    bb_join(&text, "", "barrierbench");
    for (size_t index = 1; provenance->command_line[index]; index++) {
        append_word(&text, provenance->command_line[index]);
        if (strlen(text) > COMMAND_LIMIT_CHARACTERS) {
            text[COMMAND_LIMIT_CHARACTERS] = '\0';
            bb_join(&text, "", "...");
            break;
        }
    }
    return text;
}
