// --grad, as far as a program that links the emitted code.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("k.c", "void cube(int n, const float x[n], float y[n]) {\n"
              "  L: for (int i = 1; i < n; i++) {\n"
              "    float square = x[i] * x[i];\n"
              "    y[i] = square * x[i];\n"
              "  }\n"
              "}\n");
  save("main.c", "#include \"b.h\"\n"
                 "#include \"f.h\"\n"
                 "#include <stdio.h>\n"
                 "int main(void) {\n"
                 "  float x[] = {1, 2, 3}, y[3], tape[2], d_x[3] = {0}, d_y[] = {1, 1, 2};\n"
                 "  cube_forward(3, x, y, tape);\n"
                 "  cube_backward(3, x, y, tape, d_x, d_y);\n"
                 "  printf(\"%g: %g %g %g\\n\", y[2], d_x[0], d_x[1], d_x[2]);\n"
                 "}\n");
}

TestSuite(gradient, .init = set_up, .fini = leave_folder);

Test(gradient, as_an_object_and_as_c) {
  EXPECT_RUN("for o in f.o f.h; do ftc compile k.c --grad forward --tape all -o $o; done;"
             "for o in b.c b.h; do"
             "  ftc compile k.c --grad backward --tape square=always --auto -o $o; done;"
             "cc -Wall -Werror main.c f.o b.c -fopenmp -lm && ./a.out",
             0, "27: 0 12 54\n");
}

Test(gradient, options) {
  EXPECT_RUN("ftc verify k.c --grad tangent --wrt x --of y --auto --arg n=37", 0,
             "ok: cube_tangent");
  EXPECT_RUN("ftc select k.c --grad backward '$grad{L}'", 0, "<For>\t$grad{L}\tk.c:2\n");
  EXPECT_RUN("ftc verify k.c --grad sideways", 2, "forward, backward or tangent");
  EXPECT_RUN("ftc verify k.c --grad backward --tape some", 2, "not `some`");
  EXPECT_RUN("ftc verify k.c --wrt x", 2, "need --grad");
  EXPECT_RUN("ftc verify k.c --grad backward --wrt z", 1, "k.c:1:6: error: `cube` has no param");
}
