pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.85)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX "^clients/")
add_library(api STATIC ${sources})
target_link_libraries(api PUBLIC storage PkgConfig::jansson PRIVATE PkgConfig::pcre2 PkgConfig::curl)

include(${PROJECT_SOURCE_DIR}/.cmake/embed.cmake)
embed_file(api openapi_json openapi.json)
include(web/files.cmake)
embed_dashboard(api)
