# cmake -DNAME=symbol -DOUTPUT=file.c -DROOT=folder -DFILES=a|b -P embed.cmake
# Writes a C file with the list of files that engine/core/embedded.h describes.
string(REPLACE "|" ";" FILES "${FILES}")
set(arrays "")
set(entries "")
set(index 0)
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char file_${index}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${path}\", {file_${index}, sizeof file_${index} - 1}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"core/embedded.h\"\n${arrays}const npr_embedded ${NAME}[] = {\n${entries}    {0}};\n")
