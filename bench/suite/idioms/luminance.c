// Three channels of bytes that make one.
// bench: idioms n=30000
void luminance(int n, const unsigned char *rgb, unsigned char *gray) {
  for (int i = 0; i < n; i++, rgb += 3)
    gray[i] = (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2] + 128) >> 8;
}
