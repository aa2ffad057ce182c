#include "core/base/checksum.hpp"

// clang's analyzer reports a null pointer in xxHash's inlined code, on a path that no input takes.
// So it is shown the declarations alone.
#ifdef __clang_analyzer__
#undef XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include <boost/crc.hpp>

namespace kernmark {

std::uint32_t crc32(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

std::uint64_t content_hash(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

}  // namespace kernmark
