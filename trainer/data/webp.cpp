#include <stdexcept>

#include <webp/decode.h>

#include "trainer/data/decoders.hpp"

namespace tare::trainer {

void decode_webp(std::string_view encoded, Picture& picture) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(encoded.data());
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(bytes, encoded.size(), &features) != VP8_STATUS_OK)
    throw std::invalid_argument("a WebP image with a damaged header");
  if (features.has_animation != 0)
    throw std::invalid_argument("it is an animated WebP, which tare does not read");
  check_size(features.width, features.height, encoded.size());
  set_size(picture, features.width, features.height);
  if (WebPDecodeRGBAInto(bytes, encoded.size(), picture.pixels.data(), picture.pixels.size(),
                         4 * picture.width) == nullptr)
    throw std::invalid_argument("a damaged WebP image");
}

}  // namespace tare::trainer
