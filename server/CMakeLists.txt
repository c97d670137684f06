pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.85)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.49)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX "^(main.c|library/)")
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC api PkgConfig::microhttpd PkgConfig::curl)
target_link_libraries(server PUBLIC PkgConfig::nghttp2)

add_executable(quotad main.c)
target_link_libraries(quotad PRIVATE server)
set_target_properties(quotad PROPERTIES OPTIMISE_WHOLE ON)
set_target_properties(quotad PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
