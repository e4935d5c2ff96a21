/* A child that waits on a socket before its exec. The same socket brings back the errno of an exec
 * that failed, and closes when one succeeds. */
#include "base/error.h"

#include <perflens/target.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

struct pfl_command {
    pid_t pid;
    int socket; /* -1 once released */
    bool has_ended;
    int status;
    char program[];
};

static void drop_signal_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The parent may have threads, so nothing here takes a lock or allocates. */
static _Noreturn void be_child(int socket, char *const argv[])
{
    drop_signal_handlers();
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
        _exit(STATUS_NOT_RUNNABLE); /* the parent is gone */
    execvp(argv[0], argv);
    int failure = errno;
    send(socket, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

static int fork_held(struct pfl_command *command, char *const argv[], struct pfl_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return pfl_fail_system(err, "cannot start %s", argv[0]);

    /* No handler of the caller's may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    command->pid = fork();
    if (command->pid == 0) {
        close(ends[0]);
        be_child(ends[1], argv);
    }
    int status = command->pid < 0 ? pfl_fail_system(err, "cannot start %s", argv[0]) : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    command->socket = ends[0];
    if (status < 0)
        close(ends[0]);
    return status;
}

struct pfl_command *pfl_command_start(char *const argv[], struct pfl_error *err)
{
    if (!argv || !argv[0]) {
        (void)pfl_fail(err, PFL_INVALID, "the command is empty");
        return NULL;
    }
    size_t name_size = strlen(argv[0]) + 1;
    struct pfl_command *command = calloc(1, sizeof *command + name_size);
    if ((command ? fork_held(command, argv, err) : pfl_fail_memory(err)) < 0) {
        free(command);
        return NULL;
    }
    memcpy(command->program, argv[0], name_size);
    return command;
}

void pfl_command_close(struct pfl_command *command)
{
    if (!command)
        return;
    if (command->socket >= 0)
        close(command->socket);
    /* If somebody else has reaped the child, its pid may be a stranger's by now. */
    if (pfl_command_wait(command, false, NULL, NULL) == 0) {
        kill(command->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
    }
    free(command);
}

int32_t pfl_command_pid(const struct pfl_command *command)
{
    return command->pid;
}

int pfl_command_release(struct pfl_command *command, struct pfl_error *err)
{
    if (command->socket < 0)
        return 0;
    /* A child that was killed while held is no failure here: its status tells. */
    int failure = 0;
    if (send(command->socket, "", 1, MSG_NOSIGNAL) == 1)
        TEMP_FAILURE_RETRY(recv(command->socket, &failure, sizeof failure, MSG_WAITALL));
    else if (errno != EPIPE)
        failure = errno;
    close(command->socket);
    command->socket = -1;
    errno = failure;
    return failure ? pfl_fail_system(err, "cannot run %s", command->program) : 0;
}

int pfl_command_wait(struct pfl_command *command, bool block, int *status, struct pfl_error *err)
{
    if (!command->has_ended) {
        int how;
        pid_t ended = waitpid(command->pid, &how, block ? 0 : WNOHANG);
        if (ended < 0 && errno != EINTR)
            return pfl_fail_system(err, "cannot wait for %s", command->program);
        if (ended <= 0)
            return 0;
        command->has_ended = true;
        command->status = WIFEXITED(how) ? WEXITSTATUS(how) : STATUS_SIGNALLED + WTERMSIG(how);
    }
    if (status)
        *status = command->status;
    return 1;
}
