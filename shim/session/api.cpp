#include <kernmark/kernmark.h>

const char* kernmark_version() { return KERNMARK_VERSION; }
