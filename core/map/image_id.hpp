#pragma once

#include <string>

namespace kernmark {

// A cubin's CRC-32, as zlib computes it, in eight hex digits: what a site's "image" holds. Empty for
// anything else (PTX, a fat binary), whose size the driver's interface does not tell.
std::string image_id(const void* image);

}  // namespace kernmark
