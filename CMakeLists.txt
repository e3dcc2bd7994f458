cmake_minimum_required(VERSION 3.20)

file(STRINGS include/besag/base.h version_line REGEX "define BESAG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(besag VERSION ${version} LANGUAGES C
        DESCRIPTION "Markov random fields for restoring and labelling images")

option(BESAG_COMMAND "Build the command, which needs the image libraries" ON)
option(BESAG_TESTS "Build the C tests, which need cmocka" OFF)
option(BESAG_FUZZ "Build the fuzz targets, which need clang" OFF)
option(BESAG_CUDA "Build the CUDA back end for restoration" OFF)
option(BESAG_WERROR "Treat warnings as errors" OFF)
set(BESAG_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Library.cmake)

# A wheel holds the shared library and nothing else.
if(SKBUILD)
  install(TARGETS besag_shared LIBRARY DESTINATION besag)
  return()
endif()

include(cmake/Static.cmake)
if(BESAG_COMMAND)
  add_subdirectory(cli)
endif()
include(cmake/Install.cmake)

if(BESAG_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
if(BESAG_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
