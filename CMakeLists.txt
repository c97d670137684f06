cmake_minimum_required(VERSION 3.18)
project(quotad VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions guard against our own mistakes, so every build keeps them.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla)
add_compile_definitions(_GNU_SOURCE QUOTAD_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

option(BUILD_TESTING "Build the tests and the benchmark" ON)
option(QUOTAD_WERROR "Treat warnings as errors" OFF)
set(QUOTAD_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(QUOTAD_WERROR)
    add_compile_options(-Werror)
endif()
if(QUOTAD_SANITIZE)
    add_compile_options(
        -fsanitize=${QUOTAD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${QUOTAD_SANITIZE})
endif()

# A check crosses many small modules, so the targets whose speed matters set OPTIMISE_WHOLE.
# Objects keep their ordinary code too, since linking every test that way would take minutes.
if(CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(has_lto ON)
    add_compile_options(-flto -ffat-lto-objects)
    add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:OPTIMISE_WHOLE>>,-flto=auto,-fno-lto>)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Each layer links only the one below it.
foreach(layer quota storage api server)
    add_subdirectory(${layer})
endforeach()
add_subdirectory(server/library)
add_subdirectory(server/packaging)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
