# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/quotad.1)
add_custom_command(
    OUTPUT ${manual} ${manual}.gz
    COMMAND ${CMAKE_COMMAND} -Dquotad=$<TARGET_FILE:quotad> -Dversion=${PROJECT_VERSION}
            -Doutput=${manual} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
    COMMAND gzip -9 --no-name --keep --force ${manual}
    DEPENDS quotad manual.cmake quotad.1.in
    COMMENT "Writing the man page"
    VERBATIM)
add_custom_target(installable ALL DEPENDS ${manual}.gz quotad quotad_shared quotad_static)

# Installs NAME.in as NAME. The prefix is filled in only then, so that `--prefix` is obeyed.
function(install_with_prefix name destination)
    set(prefix @CMAKE_INSTALL_PREFIX@)
    foreach(folder BINDIR LIBDIR INCLUDEDIR)
        set(${folder} ${CMAKE_INSTALL_${folder}})
        if(NOT IS_ABSOLUTE ${${folder}})
            set(${folder} ${prefix}/${${folder}})
        endif()
    endforeach()
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
    configure_file(${name}.in ${file}.in @ONLY)
    install(CODE "
        get_filename_component(CMAKE_INSTALL_PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
        configure_file(\"${file}.in\" \"${file}\" @ONLY)")
    install(FILES ${file} DESTINATION ${destination})
    # Installing takes a copy that has the same time as up to date, whatever its prefix.
    install(CODE "file(REMOVE \"${file}\")")
endfunction()

install(TARGETS quotad quotad_shared quotad_static)
install(FILES ${PROJECT_SOURCE_DIR}/quota/library/quotad.h TYPE INCLUDE)
install_with_prefix(quotad.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install_with_prefix(quotad.service lib/systemd/system)
install(FILES quotad.sysusers DESTINATION lib/sysusers.d RENAME quotad.conf)
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES alerts.yml ${PROJECT_SOURCE_DIR}/server/library/example.c
        DESTINATION ${CMAKE_INSTALL_DATADIR}/quotad)
# The README is the manual's index, so the pages keep their places relative to it.
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The quotad maintainers" CACHE STRING "Who answers for the package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "multi-tenant request quota service")
set(CPACK_PACKAGE_DESCRIPTION "\
Keeps rate, size and concurrency limits for users, groups, tables, namespaces
and servers, and answers checks over HTTP. It comes with a dashboard, an audit
trail in SQLite, and libquotad for decisions in process.")
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
# The schema and the event loop need later versions than their symbols show.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.31), libmicrohttpd12 (>= 0.9.73), passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "curl, sqlite3")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
include(CPack)
