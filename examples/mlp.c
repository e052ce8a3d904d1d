// A network of 800 inputs, 256 hidden units and 16 outputs, for a modelled accelerator:
//
//     ftc explain mlp.c --machine accelerator -s mlp_double.sched --compare mlp_single.sched
#pragma GCC diagnostic ignored "-Wunused-label" // the labels are for the schedules

void mlp(const float x[restrict 800], const float w1[restrict 256][800],
         const float b1[restrict 256], const float w2[restrict 16][256],
         const float b2[restrict 16], float y[restrict 16]) {
  float hidden[256];
fc1:
  for (int i = 0; i < 256; i++) {
    float sum = b1[i];
    for (int j = 0; j < 800; j++)
      sum += w1[i][j] * x[j];
    hidden[i] = sum > 0 ? sum : 0;
  }
fc2:
  for (int i = 0; i < 16; i++) {
    float sum = b2[i];
    for (int j = 0; j < 256; j++)
      sum += w2[i][j] * hidden[j];
    y[i] = sum;
  }
}
