// Attention over a sliding window, dilated on the first two heads.
// bench: irregular heads=8 n=2000 d=512
#include <math.h>

enum { REACH = 32, WINDOW = 2 * REACH + 1 };

void longformer(int heads, int n, int d, const float q[restrict heads][n][d],
                const float k[restrict heads][n][d], const float v[restrict heads][n][d],
                float y[restrict heads][n][d]) {
  for (int h = 0; h < heads; h++)
    for (int i = 0; i < n; i++) {
      int dilation = h < 2 ? 4 : 1;
      float score[WINDOW];
      for (int w = 0; w < WINDOW; w++) {
        int j = i + (w - REACH) * dilation;
        score[w] = 0;
        if (j >= 0 && j < n)
          for (int p = 0; p < d; p++)
            score[w] += q[h][i][p] * k[h][j][p];
      }
      float most = score[0], sum = 0;
      for (int w = 0; w < WINDOW; w++)
        most = fmaxf(most, score[w]);
      for (int w = 0; w < WINDOW; w++) {
        score[w] = expf(score[w] - most);
        sum += score[w];
      }
      for (int w = 0; w < WINDOW; w++)
        score[w] /= sum * sqrtf(d);
      for (int p = 0; p < d; p++)
        y[h][i][p] = 0;
      for (int w = 0; w < WINDOW; w++) {
        int j = i + (w - REACH) * dilation;
        if (j >= 0 && j < n)
          for (int p = 0; p < d; p++)
            y[h][i][p] += score[w] * v[h][j][p];
      }
    }
}
