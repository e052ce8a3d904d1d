// Division of negative numbers in tasklets, subscripts, bounds and conditions; each kind of
// reduction; and names that Python or SymPy claims.
// bench: test n=13 from=-7 limit=5 which=below:n absent=null
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static const float weights[2][3] = {{1, 2, 4}, {-1, 0.5f, 3}};

double arithmetic(int n, int from, unsigned limit, float lambda, const int in[n],
                  const int which[n], const float x[n], const float *absent, int y[4][n],
                  float bins[n], float most[2], int bits[4], float near[limit + 8]) {
  for (int i = 0; i < n; i++) {
    y[0][i] = in[i] / 4 + 100 * (in[i] % 4) + (in[i] >> 1) + abs(in[i]);
    y[1][i] = in[(i + from) / 3 + 3] + 100 * in[(i + from) % 3 + 2];
    y[2][i] = (uint8_t)in[i] / limit + i * 1000000000L / 1000000007;
    if ((i + from) % 2 == -1)
      y[3][i] = from / 2;
  }
  for (int i = from / 2; i < (int)limit; i += 2)
    near[i + 4] = lambda * weights[i > 0][abs(i) % 3] + (absent ? absent[i] : roundf(x[0]));
  double sum = 0;
  for (int i = 0; i < n; i++) {
    sum += expf(x[i]) + (i > 0 ? x[i - 1] : 0) + isnan(x[i]);
    bins[which[i]] += x[i];
  }
  for (int i = 0; i < n; i++)
    most[0] = fmaxf(most[0], x[i]);
  for (int i = 0; i < n; i++)
    most[1] = x[i] < most[1] ? x[i] : most[1];
  for (int i = 0; i < n; i++) {
    bits[0] ^= in[i];
    bits[1] = in[i] > bits[1] ? in[i] : bits[1];
    bits[2] *= in[i] % 2 + 2;
  }
  return sum;
}
