// A 3x3x3 convolution over a volume with several channels.
// bench: unseen outputs=32 inputs=16 n=32
void conv_3d(int outputs, int inputs, int n, const float in[restrict inputs][n + 2][n + 2][n + 2],
             const float weight[restrict outputs][inputs][3][3][3],
             float out[restrict outputs][n][n][n]) {
  for (int o = 0; o < outputs; o++)
    for (int z = 0; z < n; z++)
      for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
          out[o][z][y][x] = 0;
          for (int c = 0; c < inputs; c++)
            for (int q = 0; q < 3; q++)
              for (int r = 0; r < 3; r++)
                for (int s = 0; s < 3; s++)
                  out[o][z][y][x] += in[c][z + q][y + r][x + s] * weight[o][c][q][r][s];
        }
}
