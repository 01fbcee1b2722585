# Builds the page's calculator to WebAssembly, if clang, lld and wasi-libc are there.
# Sets CALCULATOR to the module's path, or to nothing.
set(CALCULATOR "")
set(WASI_SYSROOT /usr CACHE PATH "Where wasi-libc is")
find_program(WASM_CLANG clang)
set(flags --target=wasm32-wasi --sysroot=${WASI_SYSROOT} -mexec-model=reactor)
set(no_toolchain "no clang")
if(WASM_CLANG)
  file(WRITE ${PROJECT_BINARY_DIR}/probe.c "#include <math.h>\n")
  execute_process(COMMAND ${WASM_CLANG} ${flags} probe.c -o probe.wasm
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE no_toolchain OUTPUT_QUIET ERROR_QUIET)
endif()

file(GLOB own CONFIGURE_DEPENDS fitter/calculator/*.c)
if(TOKCAL_TESTS)
  # Only so that the compiler and clang-tidy see them.
  add_library(calculator_sources OBJECT ${own})
  target_include_directories(calculator_sources PRIVATE ${PROJECT_SOURCE_DIR})
endif()

if(no_toolchain)
  message(NOTICE "No WebAssembly toolchain: publish will write its tables and no calculator. "
    "See docs/install.md.")
  return()
endif()

file(GLOB shared CONFIGURE_DEPENDS harness/scenario/*.[ch] harness/names/*.[ch]
  fitter/formula/*.[ch] fitter/advice/*.[ch]
  fitter/calculator/*.h)
set(sources ${own} ${shared})
list(FILTER sources INCLUDE REGEX "\\.c$")
set(CALCULATOR ${PROJECT_BINARY_DIR}/calculator.wasm)
# With the stack first, an overflow traps.
add_custom_command(OUTPUT ${CALCULATOR} DEPENDS ${own} ${shared} VERBATIM
  COMMAND ${WASM_CLANG} ${flags} -std=c11 -O2 -mbulk-memory -I${PROJECT_SOURCE_DIR} ${sources}
    -Wl,--export=malloc,--strip-all,--stack-first,-z,stack-size=1048576 -o ${CALCULATOR})
