# It mostly waits for leases to lapse, so tests/chaos/run runs it once, and ctest does not.
add_executable(chaos chaos.c load.c)
target_link_libraries(chaos PRIVATE test_support)
add_dependencies(chaos quotad)
