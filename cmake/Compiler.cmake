# Flags for everything that the project compiles.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(c_flags -Wall -Wextra -Wno-missing-field-initializers -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -fno-math-errno)
if(CMAKE_C_COMPILER_ID MATCHES Clang) # UNROLL is only a hint
  list(APPEND c_flags -Wno-pass-failed)
endif()
if(BESAG_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(BESAG_SANITIZE)
  list(APPEND c_flags -fsanitize=${BESAG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BESAG_SANITIZE})
endif()
if(BESAG_FUZZ)
  list(APPEND c_flags -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_compile_definitions(_GNU_SOURCE)
