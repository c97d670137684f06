pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(test_libraries REQUIRED IMPORTED_TARGET jansson sqlite3 libnghttp2)

add_compile_definitions(
    QUOTAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    QUOTAD_BUILD_DIR="${PROJECT_BINARY_DIR}"
    QUOTAD_BINARY="${PROJECT_BINARY_DIR}/quotad")

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC quota PkgConfig::test_libraries PkgConfig::cmocka m)

# Makes a program and a test of each NAME_test.c in or below a folder. The folder's other sources
# are helpers that all of those share. unit/quota/base/table_test.c is the target
# unit_quota_base_table and the test unit/quota/base/table.
function(add_test_folder folder)
    cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "LINK;NEEDS")
    string(REPLACE / _ prefix ${folder})
    set(libraries ${folder_LINK} test_support)

    file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
    file(GLOB_RECURSE programs CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER programs INCLUDE REGEX "_test\\.c$")
    list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
    if(helpers)
        add_library(${prefix}_helpers STATIC ${helpers})
        target_link_libraries(${prefix}_helpers PUBLIC ${libraries})
        set(libraries ${prefix}_helpers)
    endif()

    foreach(program ${programs})
        string(REGEX REPLACE ".*/tests/(.*)_test\\.c$" "\\1" name ${program})
        string(REPLACE / _ target ${name})
        add_executable(${target} ${program})
        target_link_libraries(${target} PRIVATE ${libraries})
        if(folder_NEEDS)
            add_dependencies(${target} ${folder_NEEDS})
        endif()
        add_test(NAME ${name} COMMAND ${target})
        # ctest hides the output of a test that passes, so a skip would go unseen.
        set_tests_properties(${name} PROPERTIES
            TIMEOUT 300 FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
    endforeach()
endfunction()

foreach(layer quota storage api server)
    add_test_folder(unit/${layer} LINK ${layer})
endforeach()
target_link_libraries(unit_storage_helpers PUBLIC unit_quota_helpers)
add_test_folder(unit/library LINK quotad_static)
add_test_folder(system NEEDS quotad)
target_link_libraries(system_scope_reads PRIVATE api)
add_test_folder(endurance NEEDS quotad quotad_sabotaged)
set_tests_properties(endurance/disks PROPERTIES SKIP_RETURN_CODE 77)

# Folders that build in a way of their own, such as scenarios/ and bench/.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
