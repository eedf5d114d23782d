weir_layer(LIBRARIES xxhash)

# The console is built from console/, and one source file embeds the result.
set(bundle_folder ${PROJECT_BINARY_DIR}/console)
set(bundle index.html console.js console.css icon.svg openapi.json report.html)
list(TRANSFORM bundle PREPEND ${bundle_folder}/)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/src/*)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/console.sh bundle ${bundle_folder}
  DEPENDS ${console_sources} ../../console/bundle.js ../../console/openapi.yaml ../../console/package-lock.json
  COMMENT "Bundling the console")
add_custom_target(console_bundle DEPENDS ${bundle})
add_dependencies(weir_server console_bundle)
set_source_files_properties(console/assets.cpp PROPERTIES
  COMPILE_OPTIONS --embed-dir=${bundle_folder} OBJECT_DEPENDS "${bundle}")
