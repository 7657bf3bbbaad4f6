#pragma once

#include <variant>

#include <cuda_runtime_api.h>

#include "kernels/cuda/device/channels.hpp"
#include "kernels/cuda/device/elements.hpp"
#include "kernels/cuda/device/windows.hpp"

namespace tare::kernels::cuda {

inline constexpr int kWide = 8;

// Every work is listed here, by what it depends on.
using PlainWork = std::variant<Begin, Update, Blend, UseRunning>;
template <typename Value>
using ValueWork = std::variant<Respond<Value>, FindSoftmax<Value>, SumLosses<Value>, LossGradient<Value>>;
template <typename P>
using PackWork =
    std::variant<SumSlices<P, Moments<P>>, SumChannels<Moments<P>>, SumSlices<P, NormalizationGradients<P>>,
                 SumChannels<NormalizationGradients<P>>, SumSlices<P, BiasGradients<P>>,
                 SumChannels<BiasGradients<P>>, Normalize<P>, Propagate<P>, AddBias<P>, FindMaxima<P>,
                 RouteToMaxima<P>, Average<P>, Pad<P>, Narrow<P>, Widen<P>, ScalePixels<P>, Join<P>, Drop<P>>;

// Queues one of those.
template <typename Works>
cudaError_t launch(const Works& work, cudaStream_t stream);

}  // namespace tare::kernels::cuda
