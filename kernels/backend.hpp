#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/arithmetic.hpp"
#include "kernels/operations.hpp"

namespace tare::kernels {

enum class Mode : uint8_t {
  training,
  inference,
  replay,  // of a normalisation: writes the last training pass's output again, and changes nothing else
};

// Of the factors in convolutions and dense layers, at the least. Sums, weights and activations are float32.
enum class Precision : uint8_t { fp32, bf16 };

// The algorithm for each computation, by a name that holds its shape.
using Choices = std::map<std::string, std::string>;

struct BackendOptions {
  int threads = 1;
  Precision precision = Precision::fp32;
  Choices choices;       // to replay; the name "*" stands for all others
  bool measure = false;  // where there is no choice to replay. Otherwise a fixed rule decides
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void forward(Mode mode) = 0;
  virtual void backward() = 0;
};

// Notes when the device reaches a point in its queue, without waiting for it.
class Timeline {
 public:
  virtual ~Timeline() = default;
  virtual void mark() = 0;
  // Waits, then gives each mark's seconds since the first.
  virtual std::vector<double> seconds() = 0;
};

// A device with one queue. Kernels, copies and updates run in the order of the calls, but may not have
// run when the call returns. Only `allocate`, `compile` and `timeline` take memory.
class Backend {
 public:
  virtual ~Backend() = default;

  // Zeroed and aligned for any vector. It lives as long as the back end, as kernels must not outlive it.
  template <typename Element>
  Element* allocate(size_t count) {
    return static_cast<Element*>(allocate_bytes(count * sizeof(Element)));
  }
  virtual std::unique_ptr<Kernel> compile(const Operation& operation) = 0;
  virtual std::unique_ptr<Timeline> timeline(size_t marks) = 0;

  virtual void update(const UpdateRule& rule, const UpdateBuffers& buffers) = 0;

  // The source may be reused once this returns.
  virtual void upload(void* device, std::span<const std::byte> host) = 0;
  // The copy is there after `finish`.
  virtual void download(std::span<std::byte> host, const void* device) = 0;
  virtual void finish() = 0;

  // Waits, then lends the values to the host, which may change them until `take_back`.
  // Work that does not touch them can be queued meanwhile.
  virtual std::span<float> lend(float* device, size_t count) = 0;
  virtual void take_back(float* device, size_t count) = 0;

  // Those that `compile` has made or replayed.
  [[nodiscard]] virtual Choices choices() const = 0;
  // Of float32 multiply-adds, each counting as two.
  virtual double measure_peak_flops() = 0;
  // The device's and libraries' names and versions, for the run log.
  [[nodiscard]] virtual std::map<std::string, std::string> describe() const = 0;

 private:
  virtual void* allocate_bytes(size_t bytes) = 0;
};

// Throws std::invalid_argument for a precision that this processor lacks.
std::unique_ptr<Backend> make_cpu_backend(const BackendOptions& options);

}  // namespace tare::kernels
