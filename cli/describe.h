/* The manual and the shells' completions. Both come from the option tables that --help shows. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "command.h"

/* `perflens --man [COMMAND]`: writes a man page. `name` may be NULL. */
int write_manual(const char *name);

/* `perflens --complete WORD...`: writes a line, "candidate<tab>description", for each way to finish
 * the last word. Gives STATUS_FAILED if it is a file's name, which the shell knows best. */
int complete(int count, char **words);

/* Whether an entry of a table is the one that ends it. */
static inline bool ends_options(const struct argp_option *option)
{
    return !option || !(option->name || option->key || option->doc || option->group);
}

static inline bool has_short_form(const struct argp_option *option)
{
    return option->key > 0 && option->key < FIRST_LONG_OPTION;
}

#endif
