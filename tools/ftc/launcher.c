// The program `ftc`. Loading LLVM takes as long as compiling a small file, and `ftc cc` stands
// before every command of a build. So all that needs the library is a module, which is loaded on
// demand.
#include "cc/cc.h"

#include <dlfcn.h>
#include <string.h>

typedef int Main(int argc, char **argv);

// Kernels look for outside functions among the module's libraries, so those are global.
void *load_function(const char *name) {
  void *module = dlopen(COMMANDS_MODULE, RTLD_LAZY | RTLD_GLOBAL);
  return module ? dlsym(module, name) : NULL;
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "cc") && (argc == 2 || !matches(argv[2], "--help -h")))
    return run_cc(argv + 2);
  Main *commands = (Main *)load_function("ftc_main");
  if (!commands)
    give_up("%s", dlerror());
  return commands(argc, argv);
}
