#include "recorder/native/instrumenter.h"

#include "recorder/native/sites.h"
#include "support/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

static int channel = -1;

struct message {
    uint8_t *bytes; /* null if the instrumenter has gone */
    size_t size_bytes;
    size_t position;
};

/* Options meant for the program, this agent among them, must not reach the instrumenter. */
static char **clean_environment(void) {
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    char **kept = bb_allocate(count + 1, sizeof *kept);
    for (char **variable = environ, **next = kept; *variable; variable++) {
        if (strncmp(*variable, "JAVA_TOOL_OPTIONS=", 18) != 0 &&
            strncmp(*variable, "JDK_JAVA_OPTIONS=", 17) != 0 &&
            strncmp(*variable, "_JAVA_OPTIONS=", 14) != 0) {
            *next++ = *variable;
        }
    }
    return kept;
}

void bb_start_instrumenter(void) {
    char *home = NULL;
    char java[PATH_MAX];
    (*bb_jvmti)->GetSystemProperty(bb_jvmti, "java.home", &home);
    snprintf(java, sizeof java, "%s/bin/java", home ? home : "");
    char *arguments[] = {java,
                         "-XX:+UseSerialGC",
                         "-XX:TieredStopAtLevel=1",
                         "-XX:-UsePerfData",
                         "-XX:+DisplayVMOutputToStderr",
                         "-Xlog:disable",
                         "-cp",
                         bb_spool->settings.class_path,
                         "Instrumenter",
                         NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        bb_refuse_jvm("cannot make a socket pair: %s", strerror(errno));
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    /* Its own group, so that it outlives a Ctrl-C for as long as the program does. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char **environment = clean_environment();
    int error = posix_spawn(NULL, java, &actions, &attributes, arguments, environment);
    if (error) {
        bb_refuse_jvm("cannot run '%s' to rewrite classes: %s", java, strerror(error));
    }
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    channel = ends[0];
}

static bool transfer(bool is_sending, void *bytes, size_t size_bytes) {
    for (char *next = bytes; size_bytes > 0;) {
        ssize_t done = is_sending ? send(channel, next, size_bytes, MSG_NOSIGNAL)
                                  : recv(channel, next, size_bytes, 0);
        if (done > 0) {
            next += done;
            size_bytes -= (size_t)done;
        } else if (done == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

static struct message receive(void) {
    struct message message = {0};
    uint32_t size_bytes = 0;
    if (transfer(false, &size_bytes, sizeof size_bytes)) {
        message.size_bytes = ntohl(size_bytes);
        message.bytes = bb_checked(malloc(message.size_bytes + 1));
        if (!transfer(false, message.bytes, message.size_bytes)) {
            free(message.bytes);
            message.bytes = NULL;
        }
    }
    return message;
}

jclass bb_define_hooks(JNIEnv *jni) {
    struct message message = receive();
    if (!message.bytes) {
        bb_refuse_jvm("the instrumenter did not start; it needs Java 17 or later, and %s",
                      bb_spool->settings.class_path);
    }
    jclass hooks = (*jni)->DefineClass(jni, "java/lang/BarrierbenchHooks", NULL,
                                       (const jbyte *)message.bytes, (jsize)message.size_bytes);
    free(message.bytes);
    if (!hooks) {
        bb_refuse_jvm("this JVM would not define the recorder's hooks");
    }
    return hooks;
}

/* As java.io.DataOutput writes them. */
static uint32_t take_number(struct message *message, size_t size_bytes) {
    uint32_t number = 0;
    while (size_bytes-- > 0) {
        number = number << 8 | message->bytes[message->position++];
    }
    return number;
}

static uint64_t take_method(struct message *message) {
    uint64_t high = take_number(message, 4);
    return high << 32 | take_number(message, 4);
}

static const char *take_text(struct message *message) {
    size_t length = take_number(message, 2);
    message->position += length;
    return length ? bb_checked(strndup((char *)message->bytes + message->position - length, length))
                  : "";
}

static bool take_sites(struct message *message) {
    const char *class_name = take_text(message);
    for (uint32_t left = take_number(message, 4); left > 0; left--) {
        struct bb_site *site = bb_add_site();
        if (!site) {
            return false;
        }
        site->description.class_name = class_name;
        site->description.kind = take_number(message, 4);
        site->traits = take_number(message, 4);
        site->unchecked_callees = take_number(message, 4);
        for (size_t index = 0; index < site->unchecked_callees; index++) {
            site->callees[index] = take_method(message);
        }
        site->description.line = take_number(message, 4);
        site->description.method = take_text(message);
        site->owner = take_text(message);
        site->description.field = take_text(message);
        site->descriptor = take_text(message);
    }
    return true; // NOLINT(clang-analyzer-unix.Malloc): names are kept for the life of the JVM
}

static bool take_class(struct message *message, unsigned char **rewritten, jint *rewritten_bytes) {
    uint32_t recorded_methods = take_number(message, 4);
    uint32_t unrecorded_methods = take_number(message, 4);
    for (uint32_t left = take_number(message, 4); left > 0; left--) {
        bb_add_leaf(take_method(message));
    }
    if (!take_sites(message)) {
        return false;
    }
    size_t size_bytes = message->size_bytes - message->position;
    if ((*bb_jvmti)->Allocate(bb_jvmti, (jlong)size_bytes, rewritten) != JVMTI_ERROR_NONE) {
        return false;
    }
    memcpy(*rewritten, message->bytes + message->position, size_bytes);
    *rewritten_bytes = (jint)size_bytes;
    bb_spool->summary.recorded_methods += recorded_methods;
    bb_spool->summary.unrecorded_methods += unrecorded_methods;
    return true;
}

void bb_instrument(const unsigned char *original, jint original_bytes, unsigned char **rewritten,
                   jint *rewritten_bytes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint32_t header[] = {htonl(bb_site_count()), htonl((uint32_t)original_bytes)};
    struct message message = {0};
    if (transfer(true, header, sizeof header) &&
        transfer(true, (void *)original, (size_t)original_bytes)) {
        message = receive();
    }
    if (!message.bytes) {
        bb_report_fault("the instrumenter ended early, so later classes were not recorded");
    }
    if (!message.bytes || message.size_bytes == 0 ||
        !take_class(&message, rewritten, rewritten_bytes)) {
        bb_spool->summary.unrecorded_classes++;
    }
    free(message.bytes);
    pthread_mutex_unlock(&lock);
}
