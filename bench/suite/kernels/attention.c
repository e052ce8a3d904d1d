// Scaled dot-product attention.
// bench: network heads=8 n=512 d=64
#include <math.h>

void attention(int heads, int n, int d, const float q[restrict heads][n][d],
               const float k[restrict heads][n][d], const float v[restrict heads][n][d],
               float out[restrict heads][n][d]) {
  float scale = 1 / sqrtf(d);
  for (int h = 0; h < heads; h++)
    for (int i = 0; i < n; i++) {
      float score[n];
      for (int j = 0; j < n; j++) {
        float dot = 0;
        for (int p = 0; p < d; p++)
          dot += q[h][i][p] * k[h][j][p];
        score[j] = dot * scale;
      }
      float most = score[0], sum = 0;
      for (int j = 0; j < n; j++)
        most = fmaxf(most, score[j]);
      for (int j = 0; j < n; j++) {
        score[j] = expf(score[j] - most);
        sum += score[j];
      }
      for (int p = 0; p < d; p++) {
        float mix = 0;
        for (int j = 0; j < n; j++)
          mix += score[j] * v[h][j][p];
        out[h][i][p] = mix / sum;
      }
    }
}
