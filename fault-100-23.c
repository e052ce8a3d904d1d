void kernel(int64_t n, int64_t m, const float x0[n + m + 3], const float x1[n + 2][m],
            const float x2[n][m + 2], float y0[n + m + 3], float y1[n + 2][m + 2]) {
L1:
  for (int64_t i1 = 0; i1 < n; i1++) {
  L2:
    for (int64_t i2 = 0; i2 < m; i2++) {
      float t3;
    S1:
      t3 = 0.125f * y1[i1 + 1][i2 + 1] - x0[i2];
    S2:
      y1[i1 + 1][i2] = fminf(
          y1[i1 + 1][i2],
          -1 - fabsf(x1[i1 + 2][i2] - (i1 > i2 || i1 == i1 ? fminf(fmaxf(t3, -2), 2) : x2[i1][i2]) +
                     fminf(fmaxf(t3, -2), 2)));
    L3:
      for (int64_t i4 = 0; i4 < 3; i4++) {
      I1:
        if (i2 % 3 == 0) {
        S3:
          t3 = x2[i1][m - 1 - i2] + 0.125f * t3 * x2[i1][i2 + 1] + x0[i1 / 2];
        }
      }
    }
  L4:
    for (int64_t i5 = 0; i5 < m; i5++) {
    L5:
      for (int64_t i6 = 0; i6 < 3; i6++) {
      I2:
        if (i5 % 3 == 0) {
        I3:
          if (n <= i6) {
          S4:
            y1[i1][i5] = x0[i5] * x0[i6] + x2[i1][i5];
          }
        S5:
          y1[i1][i5 + 2] = x0[i1 + i5] + (float)(i5 % 4) - (float)(m % 4) * x2[i1][m - 1 - i5];
        } else {
        S6:
          y0[i5] -= (i5 > i5 ? x1[i1][i5] : x2[i1][1]) - (float)(i6 % 4) + x1[i1][i5];
        }
      }
    }
  }
}
