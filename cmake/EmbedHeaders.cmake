# Run as a script: writes the files of FOLDER to OUTPUT, as the table that
# src/frontend/prelude.h declares.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(code "#include \"frontend/prelude.h\"\n\nconst PublicHeader public_headers[] = {\n")
foreach(name ${names})
  file(READ ${FOLDER}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND code "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}    {0}};\n")
