# libquotad. The engine is compiled again, since the server's copy is not position-independent.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/quota/*.c)
add_library(library_parts OBJECT ${sources} handle.c ${PROJECT_SOURCE_DIR}/server/os/clock.c
    ${PROJECT_SOURCE_DIR}/server/os/time_zone.c)
set_target_properties(library_parts PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(library_parts PRIVATE $<TARGET_PROPERTY:quota,INCLUDE_DIRECTORIES>)
target_compile_options(library_parts PRIVATE -fno-semantic-interposition $<$<CONFIG:Release>:-O3>)

# An archive shows every symbol that its members share, and ours have names like `list_init`. So
# the parts become one object of plain machine code, in which all but quotad_* are local.
# GCC's pieces of a function, such as quotad_check.part.0, are made local too.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/quotad.o)
if(has_lto)
    set(join_options -flto=auto -flinker-output=nolto-rel)
endif()
add_custom_command(
    OUTPUT ${whole}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${whole} $<TARGET_OBJECTS:library_parts>
            ${join_options}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=quotad_* --localize-symbol=*.*
            ${whole}
    DEPENDS library_parts $<TARGET_OBJECTS:library_parts>
    COMMENT "Joining the parts of libquotad"
    COMMAND_EXPAND_LISTS VERBATIM)

add_library(quotad_static STATIC ${whole})
add_library(quotad_shared SHARED ${whole})
add_dependencies(quotad_shared quotad_static) # so that Make does not join the parts twice at once
set_target_properties(quotad_static quotad_shared PROPERTIES OUTPUT_NAME quotad LINKER_LANGUAGE C)
target_link_libraries(quotad_static PUBLIC Threads::Threads)
target_link_libraries(quotad_shared PRIVATE Threads::Threads)

set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
set_target_properties(quotad_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${symbols})
target_link_options(quotad_shared PRIVATE
    LINKER:--version-script=${symbols} LINKER:-z,relro,-z,now)

# The example includes the header as an installed program does. Linters take their flags from here.
add_executable(library_example EXCLUDE_FROM_ALL example.c)
target_compile_options(library_example PRIVATE -idirafter ${PROJECT_SOURCE_DIR}/quota/library)
target_link_libraries(library_example PRIVATE quotad_shared)
