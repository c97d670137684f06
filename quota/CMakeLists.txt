pkg_check_modules(xxhash REQUIRED libxxhash)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX "^library/")
add_library(quota STATIC ${sources})
target_include_directories(quota PUBLIC ${xxhash_INCLUDE_DIRS})
# Mostly to unroll the loops over levels and fields.
target_compile_options(quota PRIVATE $<$<CONFIG:Release>:-O3>)
target_link_libraries(quota PUBLIC Threads::Threads)
