# The server, with a heap and a disk that fail on command. The saboteur runs before a sanitizer is
# ready, so it is built without one.
file(GLOB sources CONFIGURE_DEPENDS saboteur/*.c)
set_source_files_properties(${sources} PROPERTIES
    COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto;-fno-builtin")
add_executable(quotad_sabotaged ${PROJECT_SOURCE_DIR}/server/main.c ${sources})
target_link_libraries(quotad_sabotaged PRIVATE server PkgConfig::cmocka ${CMAKE_DL_LIBS})
