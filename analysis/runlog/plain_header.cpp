#include "analysis/runlog/plain_header.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// The layouts are those of the HDF5 File Format Specification, version 3.0.
namespace tare::runlog {
namespace {

static_assert(std::endian::native == std::endian::little);

struct NotPlain : std::exception {};

void require(bool condition) {
  if (!condition) throw NotPlain();
}

class Bytes {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t count) {
    require(count <= rest_.size());
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t width) {
    uint64_t value = 0;
    const auto bytes = take(width);
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    return value;
  }

  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

// Bob Jenkins's lookup3, which HDF5 uses for its metadata.
uint32_t checksum(std::string_view bytes) {
  std::array<uint32_t, 3> state{};
  state.fill(0xdeadbeef + static_cast<uint32_t>(bytes.size()));
  auto& [a, b, c] = state;
  const auto absorb = [&](size_t count) {
    std::array<uint32_t, 3> words{};
    std::memcpy(words.data(), bytes.data(), count);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    bytes.remove_prefix(count);
    state = {state[0] + words[0], state[1] + words[1], state[2] + words[2]};
  };
  const auto mix = [](uint32_t& target, uint32_t& source, uint32_t third, int turn) {
    target = (target - source) ^ std::rotl(source, turn);
    source += third;
  };
  const auto settle = [](uint32_t& target, uint32_t source, int turn) {
    target = (target ^ source) - std::rotl(source, turn);
  };
  while (bytes.size() > sizeof state) {
    absorb(sizeof state);
    mix(a, c, b, 4), mix(b, a, c, 6), mix(c, b, a, 8);
    mix(a, c, b, 16), mix(b, a, c, 19), mix(c, b, a, 4);
  }
  absorb(bytes.size());
  settle(c, b, 14), settle(a, c, 11), settle(b, a, 25), settle(c, b, 16);
  settle(a, c, 4), settle(b, a, 14), settle(c, b, 24);
  return c;
}

// A structure without its last four bytes, which must be its checksum.
std::string_view checked(std::string_view structure) {
  require(structure.size() > 4);
  const auto content = structure.substr(0, structure.size() - 4);
  require(Bytes(structure.substr(content.size())).number(4) == checksum(content));
  return content;
}

class File {
 public:
  explicit File(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] uint64_t size() const {
    struct stat status{};
    require(fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode));
    return status.st_size;
  }

  // The view lasts until the next call. It reads ahead, since the pieces of a header lie close together.
  std::string_view read(uint64_t address, uint64_t count) {
    constexpr uint64_t kAhead = 8 << 10;
    constexpr uint64_t kLargest = 1 << 24;
    require(count < kLargest && address < uint64_t{1} << 62);
    if (address < start_ || address + count > start_ + buffer_.size()) {
      start_ = address;
      buffer_.resize(std::max(count, kAhead));
      const auto got = pread(descriptor_, buffer_.data(), buffer_.size(), static_cast<off_t>(address));
      require(got >= 0 && std::cmp_greater_equal(got, count));
      buffer_.resize(got);
    }
    return std::string_view(buffer_).substr(address - start_, count);
  }

 private:
  int descriptor_;
  uint64_t start_ = 0;
  std::string buffer_;
};

// Returns the address of the root group's header.
uint64_t read_superblock(File& file) {
  const uint64_t size = file.size();
  Bytes block(checked(file.read(0, 48)));
  require(block.take(8) == "\x89HDF\r\n\x1a\n");
  require(block.number(4) ==
          0x00'08'08'02);                  // version 2, with addresses and lengths of 8 bytes, and no flags
  require(block.number(8) == 0);           // addresses count from the start of the file
  require(block.number(8) == UINT64_MAX);  // the superblock has no extension
  require(block.number(8) <= size);
  return block.number(8);
}

void read_attribute(Bytes message, Attributes& attributes) {
  const auto version = message.number(1);
  require(version >= 1 && version <= 3 && message.number(1) == 0);  // its type and shape are not shared
  const std::array sizes{message.number(2), message.number(2), message.number(2)};
  if (version == 3) message.take(1);  // the encoding of its name
  const auto part = [&](size_t index) {
    return message.take(version == 1 ? (sizes.at(index) + 7) / 8 * 8 : sizes.at(index));
  };
  const auto until_null = [](std::string_view text) { return std::string(text.substr(0, text.find('\0'))); };
  auto name = until_null(part(0));
  Bytes type(part(1));
  Bytes shape(part(2));
  const auto shape_version = shape.number(1);
  require(shape.number(2) == 0 && (shape_version == 1 || shape.number(1) == 0));  // it is a scalar

  const auto kind = type.number(1) & 0xf;
  const auto bits = type.number(3);
  Bytes value(message.take(type.number(4)));
  const size_t width = value.left();
  if (constexpr int kString = 3; kind == kString)
    return attributes.set(std::move(name), until_null(value.take(width)));
  require((width == 4 || width == 8) && type.number(4) == 8 * width << 16);  // it uses all of its bits
  if (constexpr int kInteger = 0; kind == kInteger) {
    const auto number = value.number(width);
    require((bits & ~uint64_t{8}) == 0 && number <= INT32_MAX);  // it is little-endian and not negative
    return attributes.set(std::move(name), static_cast<double>(number));
  }
  require(kind == 1 && bits == 0x3f20 && type.number(8) == 0x3ff'34'00'0b'34);  // it is an IEEE double
  attributes.set(std::move(name), std::bit_cast<double>(value.number(8)));
}

struct Header {
  Attributes attributes;
  std::vector<std::pair<uint64_t, uint64_t>> continuations;  // the address and size of each further piece
  size_t order_width = 0;                                    // of each message's creation order

  void read_messages(Bytes messages) {
    constexpr int kAttribute = 0x0c;
    constexpr int kContinuation = 0x10;
    constexpr int kAttributeInfo = 0x15;
    while (messages.left() >= 4 + order_width) {
      const auto type = messages.number(1);
      const auto size = messages.number(2);
      require((messages.number(1) & 2) == 0);  // it is not stored elsewhere
      messages.take(order_width);
      Bytes message(messages.take(size));
      if (type == kAttribute) read_attribute(message, attributes);
      if (type == kContinuation) {
        const auto address = message.number(8);
        continuations.emplace_back(address, message.number(8));
      }
      if (type != kAttributeInfo) continue;
      message.take((message.number(2) & 0x100) != 0 ? 2 : 0);
      require(message.number(8) == UINT64_MAX);  // no attributes are in a heap
    }
  }
};

}  // namespace

std::optional<Attributes> read_plain_header(const std::filesystem::path& path) try {
  constexpr size_t kLongestPrefix = 34;
  constexpr size_t kMostPieces = 64;
  File file(path);
  const uint64_t root = read_superblock(file);
  Bytes prefix(file.read(root, kLongestPrefix));
  require(prefix.take(5) == "OHDR\x02");
  const auto flags = prefix.number(1);
  prefix.take(((flags & 0x20) != 0 ? 16 : 0) + ((flags & 0x10) != 0 ? 4 : 0));  // its times and limits
  const auto size = prefix.number(size_t{1} << (flags & 3));
  const size_t start = kLongestPrefix - prefix.left();
  require(size < UINT32_MAX);

  Header header{.order_width = (flags & 4) != 0 ? 2U : 0U};
  header.read_messages(Bytes(checked(file.read(root, start + size + 4)).substr(start)));
  for (size_t piece = 0; piece < header.continuations.size(); ++piece) {
    Bytes messages(checked(file.read(header.continuations[piece].first, header.continuations[piece].second)));
    require(piece < kMostPieces && messages.take(4) == "OCHK");
    header.read_messages(messages);
  }
  return std::move(header.attributes);
} catch (const NotPlain&) {
  return std::nullopt;
}

}  // namespace tare::runlog
