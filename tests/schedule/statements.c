// The steps that cut, join and move statements.
#include "schedule/loop_kernels.h"

#define TWO_LOOPS(first, second, read)                                                             \
  "void f(int m, int n, unsigned t[150], unsigned y[150]) {"                                       \
  "  P: for (" first ") t[i + 2] += i;"                                                            \
  "  C: for (" second ") y[j + 2] += t[" read "]; }"

static const char chain[] = SOURCE(void f(int n, unsigned a[n + 1], unsigned b[n], unsigned c[n]) {
  L: for (int i = 0; i < n; i++) {
    D: unsigned t = a[i] + 1;
    A: b[i] += t;
    B: c[i] += 2;
    C: a[i + 1] = t;
  }
  E: a[0] = 5;
});

Test(fission, cuts) {
  CHECK(MATMUL, "a, b = fission(Li, after=Z)\nparallelize(a)\nlabel($fission.1{Lj}, inner)");
  CHECK(MATMUL, "fission(Li, before=Z)\nparallelize($fission.1{Li})");
  CHECK(SOURCE(void f(int n, const int x[n][n], int y[n][n]) {
          Li: for (int i = n - 1; i >= 0; i -= 2)
            for (int j = 0; j <= i; j++) {
              int t[2], u;
              t[0] = x[i][j]; t[1] = u = j;
              S: u = t[0] * t[1];
              y[i][j] = u;
            }
        }), "fission(Li, before=S)");
  CHECK(SOURCE(int f(int n, const int x[n], int y[n], int z[n]) {
          int t = 0;
          L: for (int i = 0; i < n; i++) {
            t = x[i];
            if (t > 1) y[i] = t; else { y[i] = 0; S: z[i] = t; }
          }
          return t;
        }), "fission(L, before=S)");
}

Test(fission, a_continue_guards_both_halves) {
  const char *source = SOURCE(void f(int n, int x[n], int y[n], int z[n]) {
    L: for (int i = 0; i < n; i++) {
      if (i % 3 == 0) continue;
      A: x[i] += 1;
      I: if (x[i] > 2) { x[i] = 0; continue; }
      B: y[i] += 1;
      z[i] += 1;
    }
  });
  CHECK(source, "fission(L, after=A)");
  CHECK(source, "fission(L, before=B)");
  CHECK(source, "fission(L, after=B)");
  CHECK_REFUSED(FT_UNSUPPORTED, "jumps", source, "fission(L, after=<If>&!I)");
}

Test(fission, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "a[i + 1]", chain, "fission(L, after=B)");
  CHECK_REFUSED(FT_INVALID, "not inside", chain, "fission(L, after=E)");
  CHECK_REFUSED(FT_INVALID, "either", chain, "fission(L)");
  CHECK_REFUSED(FT_UNSUPPORTED, "<While>", SOURCE(void f(int n, int y[n]) {
                  L: for (int i = 0; i < n; i++) while (y[i] < 3) { S: y[i] += 2; y[i] -= 1; }
                }), "fission(L, after=S)");
}

Test(fuse, fuses) {
  const char *same = TWO_LOOPS("int i = 0; i < n; i++", "int j = 0; j < n; j++", "j + 1");
  CHECK(same, "f = fuse(P, strict=true)\nvectorize($fuse{P, C})");
  CHECK(TWO_LOOPS("int i = 0; i < m; i++", "int j = 0; j < n; j++", "j + 2"),
        "f = fuse(P, C)\nparallelize(f)");
  CHECK(TWO_LOOPS("int i = 1; i < m; i += 2", "int j = n; j >= 0; j -= 3", "0"), "fuse(P, C)");
  CHECK(TWO_LOOPS("int i = m; i > 0; i--", "int j = 1; j < 9; j++", "0"), "fuse(P, C)");
  CHECK(SOURCE(int f(int n, int on, const int x[n], int y[n]) {
          if (on > 2) P: for (int i = 0; i < n; i++) y[i] = x[i];
          int s = 1;
          B: { int t; for (int i = 0; i < n; i++) { t = y[i]; s += t; } }
          return s;
        }), "fuse(P)");
}

Test(fuse, holds_the_second_loop_back) {
  const char *ahead = TWO_LOOPS("int i = 0; i < m; i++", "int j = 1; j < n; j++", "j + 4");
  CHECK(ahead, "fuse(P, C, lag=3)");
  CHECK_REFUSED(FT_ILLEGAL, "lag=3", ahead, "fuse(P, C)");
  CHECK_REFUSED(FT_ILLEGAL, "lag=3", ahead, "fuse(P, C, lag=2)");
  const char *strided = TWO_LOOPS("int i = n; i > 1; i -= 2", "int j = n; j > 1; j -= 2", "j - 2");
  CHECK(strided, "fuse(P, C, lag=2)");
  CHECK_REFUSED(FT_ILLEGAL, "lag=2", strided, "fuse(P, C)");
}

Test(fuse, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "t[j + 3]",
                TWO_LOOPS("int i = 0; i < n; i++", "int j = 0; j < n; j++", "j + 3"), "fuse(P, C)");
  const char *uneven = TWO_LOOPS("int i = 0; i < m; i++", "int j = 0; j < n; j++", "j + 1");
  CHECK_REFUSED(FT_UNPROVED, "may differ", uneven, "fuse(P, C, strict=true)");
  CHECK_REFUSED(FT_INVALID, "does not follow", uneven, "fuse(C, P)");
  CHECK_REFUSED(FT_INVALID, "no loop follows", uneven, "fuse(C)");
  CHECK_REFUSED(FT_INVALID, "merge", GRID, "fuse(Li, Lj)");
  CHECK_REFUSED(FT_INVALID, "not consecutive", SOURCE(void f(int n, int y[n + 1]) {
                  P: for (int i = 0; i < n; i++) y[i] = 1;
                  y[0] = 2;
                  C: for (int i = 0; i < n; i++) y[i] += 1;
                }), "fuse(P, C)");
}

Test(swap, swaps) {
  CHECK(chain, "swap(C, A | B)");
  CHECK_REFUSED(FT_ILLEGAL, "a[0]", chain, "swap(E, L)");
  CHECK_REFUSED(FT_INVALID, "not consecutive", chain, "swap(C, A)");
  CHECK_REFUSED(FT_INVALID, "same list", chain, "swap(E, C)");
  CHECK_REFUSED(FT_INVALID, "declaration", chain, "swap(<Store>:><VarDef>, <VarDef>)");
  CHECK_REFUSED(FT_UNPROVED, "skip", SOURCE(void f(int n, int y[1]) { A: if (n) return; B: y[0] = 1; }),
                "swap(B, A)");
}

Test(move_to, moves) {
  CHECK(chain, "move_to(C, before=A)");
  CHECK(chain, "outer, s = move_to(B, after=E)\nvectorize(outer & $fission.b{L})");
  CHECK(chain, "move_to(B, before=L)\nvectorize($fission.a{L})");
  CHECK(chain, "move_to(A, after=L)");
  const char *branches = SOURCE(void f(int n, int x[n], int y[n]) {
    L: for (int i = 0; i < n; i++) if (i % 3) { A: x[i] = 1; } else { x[i] = 2; B: y[i] = 3; }
  });
  CHECK(branches, "move_to(B, before=L)");
  CHECK(branches, "move_to(A, after=L)");
  CHECK_REFUSED(FT_ILLEGAL, "a[i + 1]", chain, "move_to(C, after=L)");
  CHECK_REFUSED(FT_INVALID, "enter", chain, "move_to(E, after=A)");
}

Test(blend, interleaves) {
  CHECK(MATMUL, "o, j = split(Lj, 3)\nblend(j)\nswap($blend.1{Z}, $blend.0{Z})");
  CHECK(SOURCE(void f(int n, int y[3][n], int z[3]) {
          L: for (int i = 0; i < 3; i++) {
            int t = z[i];
            if (n > 2) for (int j = 0; j < n; j++) { y[i][j] += t; t++; }
            z[i] = t;
          }
        }), "blend(L)\nsplit(<For>, 2)");
  CHECK_REFUSED(FT_UNSUPPORTED, "no constant bound", chain, "blend(L)");
  CHECK_REFUSED(FT_ILLEGAL, "a[", chain, "o, i = split(L, 2)\nblend(i)");
}
