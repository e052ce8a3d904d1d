// Where the tests find the checkout and the build.
#pragma once

extern const char source_dir[];
extern const char build_dir[];
