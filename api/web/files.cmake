# Compiles the dashboard's files into the api library, and writes the table of api/ops/dashboard.h.
include(${PROJECT_SOURCE_DIR}/.cmake/embed.cmake)

function(embed_dashboard target)
    set(type.html "text/html; charset=utf-8")
    set(type.css "text/css; charset=utf-8")
    set(type.js "text/javascript; charset=utf-8")
    set(type.svg "image/svg+xml")

    set(web ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${web}
         ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
    foreach(name IN LISTS names)
        string(MAKE_C_IDENTIFIER "web_${name}" symbol)
        get_filename_component(extension ${name} LAST_EXT)
        embed_file(${target} ${symbol} ${web}/${name})
        string(APPEND symbols "extern const char ${symbol}[];\n"
                              "extern const size_t ${symbol}_size;\n")
        string(APPEND rows "{\"${name}\", \"${type${extension}}\", ${symbol}, &${symbol}_size},\n")
    endforeach()

    file(CONFIGURE OUTPUT dashboard_files.c CONTENT [[
#include "api/ops/dashboard.h"
${symbols}
const struct dashboard_file dashboard_files[] = {
${rows}{0}};
]])
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/dashboard_files.c)
endfunction()
