# Each test_*.c is one cmocka program.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

if(CMAKE_CROSSCOMPILING OR BESAG_SANITIZE)
  set(filter without_fork.c)
endif()

add_custom_target(besag_tests)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${filter})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE besag_internal PkgConfig::cmocka)
  add_dependencies(besag_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
