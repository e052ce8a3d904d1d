// The suite's sgemm, as a call of whichever OpenBLAS this is linked with.
#include <cblas.h>

void sgemm(int m, int n, int k, const float *a, const float *b, float *c) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
}
