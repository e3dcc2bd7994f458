# Each trained model in src/, NAME.besag, becomes NAME.bytes: a list of numbers to #include. One
# of megabytes would take too long that way, so the NAME.c beside it has the assembler read it from
# the path MODEL_PATH.

file(GLOB_RECURSE models CONFIGURE_DEPENDS src/*.besag)
foreach(model IN LISTS models)
  get_filename_component(name ${model} NAME_WE)
  file(SIZE ${model} size)
  if(size GREATER 1000000)
    string(REGEX REPLACE "besag$" "c" reader ${model})
    set_source_files_properties(${reader} PROPERTIES OBJECT_DEPENDS ${model}
                                COMPILE_DEFINITIONS "MODEL_PATH=\"${model}\"")
    continue()
  endif()
  file(READ ${model} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" numbers "${digits}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.bytes CONTENT "${numbers}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
endforeach()
target_include_directories(besag_objects PRIVATE ${PROJECT_BINARY_DIR}/embedded)
