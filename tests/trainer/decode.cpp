// `tare-decode WIDTH HEIGHT SIDE [SEED] <IMAGE` writes a line with the crop, and then the pixels that tare
// makes of it, for a comparison with Pillow. Without a seed, the crop is evaluation's.
// `tare-decode DATA` writes a line for each photograph of a data set, with its centre's red and its label.
#include <iostream>
#include <iterator>

#include "trainer/data/codec.hpp"
#include "trainer/data/dataset.hpp"

namespace {

void list_samples(const char* path) {
  const auto data = tare::trainer::open_dataset({.path = path, .side = 1});
  std::vector<std::byte> pixel(data->image_bytes());
  for (int sample = 0; sample < data->shape().images; ++sample) {
    const int label = data->read(sample, std::nullopt, pixel);
    std::cout << std::to_integer<int>(pixel[0]) << ' ' << label << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  using tare::trainer::Random;
  if (argc == 2) {
    list_samples(argv[1]);
    return 0;
  }
  if (argc != 4 && argc != 5) throw std::invalid_argument("usage: tare-decode WIDTH HEIGHT SIDE [SEED]");
  const int width = std::stoi(argv[1]);
  const int height = std::stoi(argv[2]);
  const int side = std::stoi(argv[3]);
  const auto random = argc == 5 ? std::optional(Random(std::stoi(argv[4]), {}, 0)) : std::nullopt;
  const auto crop = tare::trainer::choose_crop(width, height, random);
  std::vector<uint8_t> pixels(size_t{3} * side * side);
  tare::trainer::decode(std::string(std::istreambuf_iterator(std::cin), {}), random, side, pixels);
  std::cout << crop.left << ' ' << crop.top << ' ' << crop.width << ' ' << crop.height << ' ' << crop.flip
            << '\n';
  std::cout.write(reinterpret_cast<const char*>(pixels.data()), std::ssize(pixels));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
