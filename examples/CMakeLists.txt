# Each examples/NAME.c with a main() is a program, build/examples/NAME, and a test. The others are
# kernels for ftc.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  file(STRINGS ${source} main REGEX "^int main\\(")
  if(main)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE finetile m)
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    add_test(NAME example_${name} COMMAND example_${name})
    set_tests_properties(example_${name} PROPERTIES TIMEOUT 300)
  endif()
endforeach()
