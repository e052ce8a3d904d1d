// Debian's libisl.a is compiled for executables, so in a shared library it can reach only data of
// that library. All it wants from outside is `stderr`, which the linker's --wrap sends here.
#include <stdio.h>

extern FILE *__real_stderr;
__attribute__((visibility("hidden"))) FILE *__wrap_stderr;

__attribute__((constructor)) static void copy_stderr(void) {
  __wrap_stderr = __real_stderr;
}
