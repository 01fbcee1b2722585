# Writes CALCULATOR and FILES into the C source OUT, as the table that harness/base/builtin.h declares.
set(arrays "")
set(rows "")
set(index 0)
foreach(name ${CALCULATOR} ${FILES})
  file(READ ${name} hex HEX)
  if(name STREQUAL CALCULATOR)
    get_filename_component(name ${name} NAME)
  endif()
  # A string compiles ten times as fast as a list of numbers.
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND arrays "static const char file${index}[] = \"${bytes}\";\n")
  string(APPEND rows "{\"${name}\", file${index}, sizeof file${index} - 1},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${OUT} "#include \"harness/base/builtin.h\"\n${arrays}"
  "const BuiltinFile builtin_files[] = {\n${rows}{NULL, NULL, 0}};\n")
