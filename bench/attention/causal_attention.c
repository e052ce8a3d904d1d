// Causal attention as a textbook has it: the scores, their softmax, and the product with the
// values.
#include <math.h>

void causal_attention(int n, int d, const float q[restrict n][d], const float k[restrict n][d],
                      const float v[restrict n][d], float out[restrict n][d]) {
  float s[n][n];
  float scale = 1 / sqrtf((float)d);
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      float dot = 0;
      for (int p = 0; p < d; p++)
        dot += q[i][p] * k[j][p];
      s[i][j] = dot * scale;
    }
  for (int i = 0; i < n; i++) {
    float most = -INFINITY, sum = 0;
    for (int j = 0; j <= i; j++)
      most = fmaxf(most, s[i][j]);
    for (int j = 0; j <= i; j++) {
      s[i][j] = expf(s[i][j] - most);
      sum += s[i][j];
    }
    for (int j = 0; j <= i; j++)
      s[i][j] /= sum;
  }
  for (int i = 0; i < n; i++)
    for (int p = 0; p < d; p++) {
      out[i][p] = 0;
      for (int j = 0; j <= i; j++)
        out[i][p] += s[i][j] * v[j][p];
    }
}
