/* An output of several files in a folder, which appear once all are whole. */
#ifndef CLI_FOLDER_H
#define CLI_FOLDER_H

#include <stdio.h>

/* One can be open at a time. It is made if need be. These return an exit status. */
int folder_open(const char *path);
/* Keeps the files if has_output(status), and returns the worse of that and its own status. */
int folder_close(int status);

/* A pfl_file_maker, which needs no context. Files have mode 0600. */
FILE *folder_add_file(void *context, const char *name);

#endif
