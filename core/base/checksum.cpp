#include "core/base/checksum.hpp"

#include <xxhash.h>

#include <boost/crc.hpp>

namespace kernmark {

std::uint32_t crc32(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

std::uint64_t content_hash(std::string_view bytes) {
  // An empty view may have no address.
  return bytes.data() ? XXH64(bytes.data(), bytes.size(), 0) : XXH64("", 0, 0);
}

}  // namespace kernmark
