// A convolution's passes as transform, matrix products and transform back, a block of tiles at a time so
// that the transformed tiles stay in cache. Highway includes this once for each instruction set.
#if defined(TARE_CPU_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TARE_CPU_WINOGRAD_INL
#undef TARE_CPU_WINOGRAD_INL
#else
#define TARE_CPU_WINOGRAD_INL
#endif

#include <algorithm>
#include <vector>

#include "kernels/cpu/convolution_pass.hpp"
#include "kernels/cpu/cook_toom.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/tiles.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tare::kernels::cpu::HWY_NAMESPACE {

// Transforms the tiles `tiles` of `images` into the rows of `planes` from 0 on.
template <const auto& kDown, const auto& kAcross, int kHeight, int kWidth>
HWY_NOINLINE void transform_tiles(const Tiling<kHeight, kWidth>& tiling, const Images& images, Share tiles,
                                  float* zeros, Planes planes, float* target) {
  for (size_t tile = tiles.begin; tile < tiles.end; ++tile, target += planes.row_step) {
    const auto pixels = tiling.template pixels<kDown.kInputs, kAcross.kInputs>(images, tile, zeros);
    const size_t ahead = images.channels * images.window.stride * 4;
    for (size_t first = 0; first < images.channels; first += planes.panel) {
      float* place = target + first / planes.panel * planes.panel_step;
      for (size_t c = first; c < std::min(first + planes.panel, images.channels);
           c += kLanes, place += kLanes) {
        transform<kDown, kAcross>(
            [&](int index) HWY_ATTR {
              if (index % kAcross.kInputs >= kAcross.kInputs - std::max(kWidth, 2))
                hwy::Prefetch(pixels[index] + c + ahead);
              return hn::LoadU(kFloats, pixels[index] + c);
            },
            [&](int point, Vector value)
                HWY_ATTR { hn::Store(value, kFloats, place + point * planes.plane_step); });
      }
    }
  }
}

// The forward pass, and the input's gradient, which is a convolution of the output's gradient with the
// filters turned round.
template <typename Down, typename Across>
class WinogradConvolution final : public Pass {
 public:
  WinogradConvolution(const Convolution& layer, bool forward, Workspace& workspace)
      : layer_(layer),
        forward_(forward),
        workspace_(&workspace),
        source_(forward ? Images(layer.input.values, layer.input.shape, layer.window)
                        : Images(layer.output.gradient, layer.output.shape,
                                 {.pad_height = Down::kTaps - 1 - layer.window.pad_height,
                                  .pad_width = Across::kTaps - 1 - layer.window.pad_width})),
        target_(forward ? Images(layer.output.values, layer.output.shape)
                        : Images(layer.input.gradient, layer.input.shape, {.stride = layer.window.stride})),
        tiling_(forward || layer.window.stride > 1 ? layer.output.shape : layer.input.shape),
        block_(block_size()),
        filters_(Planes::by_panels(source_.channels, target_.channels, kPanel)),
        tiles_(Planes::by_rows(block_, source_.channels)),
        products_(Planes::by_panels(block_, kPanel, kPanel)),
        thread_size_(kPoints * (tiles_.plane_step + products_.plane_step) + target_.channels),
        zeros_(std::max(source_.channels, target_.channels)) {
    workspace.reserve(sizeof(float) * (kPoints * filters_.plane_step + omp_get_max_threads() * thread_size_));
  }

  void run() override {
    if (!forward_ && !layer_.input.accumulate &&
        layer_.window.stride > 1) {  // the pixels that the stride skips
      in_parallel(layer_.input.shape.size(), [&](Share share) {
        std::fill(target_.data + share.begin, target_.data + share.end, 0.0F);
      });
    }
    const size_t panels = round_up(target_.channels, kPanel) / kPanel;
    in_parallel(panels * source_.channels / kLine, [&](Share share) { transform_filters(share); });
    in_parallel(tiling_.count(), [&](Share share) {
      for (size_t first = share.begin; first < share.end; first += block_) {
        convolve({first, std::min(first + block_, share.end), share.thread});
      }
    });
  }

 private:
  static constexpr size_t kPoints = size_t{Down::kPoints} * Across::kPoints;
  static constexpr size_t kTaps = size_t{Down::kTaps} * Across::kTaps;

  // Each block reads all filters, so the more there are, the more tiles must share that cost.
  [[nodiscard]] size_t block_size() const {
    const size_t filter_bytes = sizeof(float) * kPoints * source_.channels * target_.channels;
    const size_t wanted = kPoints > 1 && filter_bytes < (size_t{3} << 20) ? 24
                          : filter_bytes < (size_t{12} << 20)             ? 48
                                                                          : 102;
    const size_t per_thread = round_up(tiling_.count(), omp_get_max_threads()) / omp_get_max_threads();
    const size_t blocks = round_up(per_thread, wanted) / wanted;
    return round_up(round_up(per_thread, blocks) / blocks, kRows);
  }

  [[nodiscard]] float* filters() const { return reinterpret_cast<float*>(workspace_->data()); }

  // Vectors run along the target's channels, which for the forward pass is across the weights. This turns
  // those of kLine input channels and kLanes filters.
  HWY_INLINE void turn_weights(size_t first_channel, size_t first_filter, float* turned) const {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (size_t tap = 0; tap < kTaps; ++tap) {
        const float* weights =
            layer_.weights.values + ((first_filter + lane) * kTaps + tap) * source_.channels + first_channel;
        hwy::Prefetch(weights + kLine);
        for (size_t row = 0; row < kLine; ++row) turned[(row * kTaps + tap) * kLanes + lane] = weights[row];
      }
    }
  }

  // A piece is one panel of the target's channels for kLine of the source's.
  HWY_NOINLINE void transform_filters(Share pieces) const {
    const size_t inputs = layer_.input.shape.channels;
    HWY_ALIGN std::array<float, kTaps * kLine * kLanes> turned;
    for (size_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const size_t first_row = piece * kLine % source_.channels;
      const size_t panel = piece * kLine / source_.channels;
      for (size_t column = panel * kPanel; column < std::min((panel + 1) * kPanel, target_.channels);
           column += kLanes) {
        if (forward_) turn_weights(first_row, column, turned.data());
        for (size_t row = first_row; row < first_row + kLine; ++row) {
          const float* taps = forward_ ? &turned[(row - first_row) * kTaps * kLanes]
                                       : layer_.weights.values + (row * kTaps + kTaps - 1) * inputs + column;
          const auto step = forward_ ? static_cast<ptrdiff_t>(kLanes) : -static_cast<ptrdiff_t>(inputs);
          float* place = filters() + panel * filters_.panel_step + row * kPanel + column % kPanel;
          const size_t plane_step = filters_.plane_step;
          transform<Down::kG, Across::kG>(
              [&](int tap) HWY_ATTR { return hn::LoadU(kFloats, taps + tap * step); },
              [&](int point, Vector value)
                  HWY_ATTR { hn::Store(value, kFloats, place + point * plane_step); });
        }
      }
    }
  }

  void convolve(Share block) {
    float* tiles = filters() + kPoints * filters_.plane_step + block.thread * thread_size_;
    float* products = tiles + kPoints * tiles_.plane_step;
    transform_tiles<Down::kBt, Across::kBt>(tiling_, source_, block, zeros_.data(), tiles_, tiles);
    for (size_t first = 0; first < target_.channels; first += kPanel) {
      const size_t columns = std::min(kPanel, target_.channels - first);
      const float* panel = filters() + first / kPanel * filters_.panel_step;
      for (size_t point = 0; point < kPoints; ++point) {
        const float* b = panel + point * filters_.plane_step;
        multiply({tiles + point * tiles_.plane_step, tiles_.row_step, 1, b,
                  products + point * products_.plane_step, block.end - block.begin, source_.channels, columns,
                  false, point + 1 < kPoints ? b + filters_.plane_step : panel + filters_.panel_step});
      }
      write_tiles(block, products, first, columns);
    }
  }

  HWY_NOINLINE void write_tiles(Share block, float* products, size_t first, size_t columns) const {
    float* discarded = products + kPoints * products_.plane_step;
    const float* bias = forward_ && layer_.bias.values != nullptr ? layer_.bias.values : zeros_.data();
    const bool accumulate = !forward_ && layer_.input.accumulate;
    const Vector floor = hn::Set(kFloats, forward_ && layer_.relu ? 0 : -HUGE_VALF);
    const size_t plane_step = products_.plane_step;
    const size_t ahead = target_.channels * target_.window.stride * 4;
    for (size_t tile = block.begin; tile < block.end; ++tile, products += kPanel) {
      const auto pixels = tiling_.template pixels<Down::kOutputs, Across::kOutputs>(target_, tile, discarded);
      for (size_t c = 0; c < columns; c += kLanes) {
        const Vector offset = hn::LoadU(kFloats, bias + first + c);
        transform<Down::kAt, Across::kAt>(
            [&](int point) HWY_ATTR { return hn::Load(kFloats, products + point * plane_step + c); },
            [&](int index, Vector sum) HWY_ATTR {
              float* place = pixels[index] + first + c;
              hwy::Prefetch(place + ahead);
              sum = hn::Add(sum, accumulate ? hn::LoadU(kFloats, place) : offset);
              hn::StoreU(hn::IfThenElse(hn::Lt(sum, floor), floor, sum), kFloats, place);
            });
      }
    }
  }

  Convolution layer_;
  bool forward_;
  Workspace* workspace_;
  Images source_;
  Images target_;
  Tiling<Down::kOutputs, Across::kOutputs> tiling_;
  size_t block_;
  Planes filters_;
  Planes tiles_;
  Planes products_;
  size_t thread_size_;
  std::vector<float> zeros_;
};

// Sums the products of transformed gradients and inputs over all tiles, and transforms the sums back once.
// Few sums are kept by each thread for its own tiles. Many are shared, and the threads split them instead.
template <typename Down, typename Across>
class WinogradWeightGradient final : public Pass {
 public:
  WinogradWeightGradient(const Convolution& layer, Workspace& workspace)
      : layer_(layer),
        workspace_(&workspace),
        input_(layer.input.values, layer.input.shape, layer.window),
        gradient_(layer.output.gradient, layer.output.shape),
        tiling_(layer.output.shape),
        sums_(Planes::by_panels(round_up(gradient_.channels, kRows), input_.channels, kPanel)),
        shared_(sizeof(float) * kPoints * sums_.plane_step > (size_t{3} << 20) ||
                tiling_.count() < 32U * omp_get_max_threads()),
        teams_(shared_ ? 1 : omp_get_max_threads()),
        block_(shared_       ? 128
               : kPoints > 8 ? 48
                             : 96),
        inputs_(Planes::by_panels(block_, input_.channels, kPanel)),
        gradients_(Planes::by_rows(block_, gradient_.channels)),
        team_size_(kPoints * (sums_.plane_step + inputs_.plane_step + gradients_.plane_step) +
                   gradient_.channels),
        zeros_(std::max(input_.channels, gradient_.channels)) {
    workspace.reserve(sizeof(float) * teams_ * team_size_);
  }

  void run() override {
    if (shared_) {
      sum_tiles({0, tiling_.count(), 0}, [](size_t count, const auto& body) { in_parallel(count, body); });
    } else {
      in_parallel(tiling_.count(), [&](Share tiles) {
        sum_tiles(tiles, [](size_t count, const auto& body) { body(Share{0, count, 0}); });
      });
    }
    in_parallel(gradient_.channels, [&](Share filters) { write_gradient(filters); });
  }

 private:
  static constexpr size_t kPoints = size_t{Down::kPoints} * Across::kPoints;
  static constexpr size_t kTaps = size_t{Down::kTaps} * Across::kTaps;

  // A team's part of the workspace starts with its sums, and ends with those for the bias.
  [[nodiscard]] float* sums_of(size_t team) const {
    return reinterpret_cast<float*>(workspace_->data()) + team * team_size_;
  }
  [[nodiscard]] float* bias_sums_of(size_t team) const { return sums_of(team + 1) - gradient_.channels; }

  template <typename Split>
  void sum_tiles(Share tiles, const Split& split) {
    float* sums = sums_of(tiles.thread);
    float* inputs = sums + kPoints * sums_.plane_step;
    float* gradients = inputs + kPoints * inputs_.plane_step;
    const size_t panels = round_up(input_.channels, kPanel) / kPanel;
    std::fill_n(bias_sums_of(tiles.thread), gradient_.channels, 0.0F);
    for (size_t first = tiles.begin; first < tiles.end; first += block_) {
      const size_t count = std::min(block_, tiles.end - first);
      split(count, [&](Share rows) {
        const Share part{first + rows.begin, first + rows.end, 0};
        transform_tiles<Down::kBt, Across::kBt>(tiling_, input_, part, zeros_.data(), inputs_,
                                                inputs + rows.begin * inputs_.row_step);
        transform_tiles<Down::kA, Across::kA>(tiling_, gradient_, part, zeros_.data(), gradients_,
                                              gradients + rows.begin * gradients_.row_step);
      });
      split(kPoints * panels, [&](Share pieces) {
        for (size_t piece = pieces.begin; piece < pieces.end; ++piece) {
          const size_t point = piece / panels;
          const size_t panel = piece % panels;
          const float* b = inputs + point * inputs_.plane_step + panel * inputs_.panel_step;
          multiply({gradients + point * gradients_.plane_step, 1, gradients_.row_step, b,
                    sums + point * sums_.plane_step + panel * sums_.panel_step, gradient_.channels, count,
                    std::min(kPanel, input_.channels - panel * kPanel), first != tiles.begin,
                    b + inputs_.panel_step});
        }
      });
      if (layer_.bias.gradient != nullptr) sum_for_bias(gradients, count, bias_sums_of(tiles.thread));
    }
  }

  void sum_for_bias(const float* gradients, size_t rows, float* sums) const {
    const float* tile_sums =
        gradients + (Down::kSummingPoint * Across::kPoints + Across::kSummingPoint) * gradients_.plane_step;
    for (size_t c = 0; c < gradient_.channels; c += kLanes) {
      Vector sum = hn::Zero(kFloats);
      for (size_t row = 0; row < rows; ++row)
        sum = hn::Add(sum, hn::Load(kFloats, tile_sums + row * gradients_.row_step + c));
      hn::Store(hn::Add(sum, hn::Load(kFloats, sums + c)), kFloats, sums + c);
    }
  }

  HWY_NOINLINE void write_gradient(Share filters) const {
    const size_t channels = input_.channels;
    const size_t plane_step = sums_.plane_step;
    for (size_t team = 0; team < teams_; ++team) {
      for (size_t first = 0; first < channels; first += kPanel) {
        for (size_t filter = filters.begin; filter < filters.end; ++filter) {
          const float* sums = sums_of(team) + first / kPanel * sums_.panel_step + filter * kPanel;
          float* taps = layer_.weights.gradient + filter * kTaps * channels + first;
          for (size_t c = 0; c < std::min(kPanel, channels - first); c += kLanes) {
            transform<Down::kGt, Across::kGt>(
                [&](int point) HWY_ATTR { return hn::Load(kFloats, sums + point * plane_step + c); },
                [&](int tap, Vector sum) HWY_ATTR {
                  float* place = taps + tap * channels + c;
                  hn::StoreU(team == 0 ? sum : hn::Add(sum, hn::LoadU(kFloats, place)), kFloats, place);
                });
          }
        }
      }
    }
    for (size_t filter = filters.begin; layer_.bias.gradient != nullptr && filter < filters.end; ++filter) {
      layer_.bias.gradient[filter] = 0;
      for (size_t team = 0; team < teams_; ++team) layer_.bias.gradient[filter] += bias_sums_of(team)[filter];
    }
  }

  Convolution layer_;
  Workspace* workspace_;
  Images input_;
  Images gradient_;
  Tiling<Down::kOutputs, Across::kOutputs> tiling_;
  Planes sums_;
  bool shared_;
  size_t teams_;
  size_t block_;
  Planes inputs_;
  Planes gradients_;
  size_t team_size_;
  std::vector<float> zeros_;
};

}  // namespace tare::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
