/* `doctor --self-check` tests the method: it must find costs that are known in advance, and its
 * intervals must hold what other runs find. The check is made of parts, each a whole run in its own
 * process. */
#ifndef BB_HARNESS_CLI_SELF_CHECK_H
#define BB_HARNESS_CLI_SELF_CHECK_H

#include "harness/cli/options.h"

int bb_self_check(const struct bb_options *options);

/* One of the fresh processes that the self-check starts. It writes its rows to standard output. */
int bb_self_check_part(struct bb_options *options);

#endif
