/* Stands in for libc's start-up code in the saved x86-64 binary. */
#include <asm/unistd.h>

        .globl  _start
        .type   _start, @function
_start: xor     %ebp, %ebp              /* ends the chain of frame pointers */
        call    main
        mov     %eax, %edi
        mov     $__NR_exit_group, %eax
        syscall
        .size   _start, . - _start

        .section .note.GNU-stack, "", @progbits
