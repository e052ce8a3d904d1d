# Run as a script: writes the bytes of INPUT to OUTPUT, as src/codegen/llvm/gpu_host.c declares them.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char gpu_host_bitcode[] = {${bytes}};\n"
  "const int gpu_host_bitcode_size = sizeof gpu_host_bitcode;\n")
