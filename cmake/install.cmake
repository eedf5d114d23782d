# The modules must lie beside the program, so both go to libexec/weir, and bin has a link. They look for
# their libraries in lib, where a conda environment and the archive both have them.
get_property(modules GLOBAL PROPERTY weir_modules)
set_target_properties(weir ${modules} PROPERTIES INSTALL_RPATH $ORIGIN/../../lib)
install(TARGETS weir ${modules} DESTINATION libexec/weir)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/installed)
file(CREATE_LINK ../libexec/weir/weir ${PROJECT_BINARY_DIR}/installed/weir SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/installed/weir DESTINATION bin)

install(DIRECTORY dashboards deploy docs examples DESTINATION share/weir USE_SOURCE_PERMISSIONS)
install(FILES CHANGELOG.md README.md DESTINATION share/weir)
