# Each programs/NAME.c becomes bench/NAME in the build folder. They may use the command's readers.

add_custom_target(besag_bench)
if(NOT BESAG_COMMAND)
  return()
endif()

add_library(besag_timing STATIC timing.c)
target_include_directories(besag_timing PUBLIC .)
target_link_libraries(besag_timing PUBLIC besag_command_parts)

file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(besag_bench_${name} ${source})
  target_link_libraries(besag_bench_${name} PRIVATE besag_timing)
  set_target_properties(besag_bench_${name} PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(besag_bench besag_bench_${name})
endforeach()
add_dependencies(besag_bench besag_command)
