# Each NAME_bench.c is the program bench_NAME. The other sources are parts that they share.
file(GLOB parts CONFIGURE_DEPENDS *.c)
set(programs ${parts})
list(FILTER programs INCLUDE REGEX "_bench\\.c$")
list(FILTER parts EXCLUDE REGEX "_bench\\.c$")

add_library(bench_parts STATIC ${parts})
target_link_libraries(bench_parts PUBLIC test_support quotad_static storage)

foreach(program ${programs})
    string(REGEX REPLACE ".*/(.*)_bench\\.c$" "bench_\\1" target ${program})
    add_executable(${target} ${program})
    target_link_libraries(${target} PRIVATE bench_parts)
    set_target_properties(${target} PROPERTIES OPTIMISE_WHOLE ON)
    add_dependencies(${target} quotad)
endforeach()

target_link_libraries(system_bench_parts PRIVATE bench_parts)
