#include <algorithm>

#include "trainer/exchange/strategy.hpp"

// Krizhevsky's "one weird trick": convolutions have few weights and are data parallel. Dense layers have
// most, so each rank keeps some of their outputs, and the activations travel instead.
namespace tare::trainer {
namespace {

using kernels::Concatenation;
using kernels::Convolution;
using kernels::Parcel;
using kernels::Tensor;

// A rank's outputs of a dense layer.
struct Rows {
  Rows(const Convolution& layer, int rank, int ranks)
      : first(layer.output.shape.channels * static_cast<size_t>(rank) / ranks),
        count(static_cast<int>(layer.output.shape.channels * (rank + size_t{1}) / ranks - first)),
        length(layer.input.shape.size() / layer.input.shape.images) {}

  [[nodiscard]] std::array<std::span<float>, 2> parameters(const Convolution& layer) const {
    return {std::span(layer.weights.values + first * length, count * length),
            std::span(layer.bias.values + first, count)};
  }

  size_t first;
  int count;
  size_t length;
};

// Takes and gives this rank's images, as any kernel does. In between, all ranks' images meet this rank's
// rows.
class SplitDense final : public kernels::Kernel {
 public:
  SplitDense(const Convolution& layer, const Team& team) : team_(team) {
    const int rank = team.world->rank();
    const int ranks = team.world->size();
    const int images = layer.input.shape.images;
    const Rows own(layer, rank, ranks);
    Shape all_inputs = layer.input.shape;
    all_inputs.images *= ranks;
    const Tensor inputs = allocate(all_inputs);
    const Tensor outputs = allocate({images * ranks, 1, 1, own.count});
    dense_ = team.backend->compile(Convolution{inputs, outputs, layer.window,
                                               at(layer.weights, own.first * own.length),
                                               at(layer.bias, own.first), layer.relu});

    // A concatenation of one tensor is a copy, whose backward pass can add.
    copies_.push_back(team.backend->compile(Concatenation{{layer.input}, block(inputs, rank)}));
    Tensor sum = layer.input;
    sum.accumulate = true;
    std::vector<Tensor> pieces;
    for (int peer = 0; peer < ranks; ++peer) {
      pieces.push_back(peer == rank ? block(outputs, rank)
                                    : allocate({images, 1, 1, Rows(layer, peer, ranks).count}));
      if (peer == rank) continue;
      const Tensor share = allocate(layer.input.shape);
      copies_.push_back(team.backend->compile(Concatenation{{sum}, share}));
      inputs_.add(parcel(peer, block(inputs, rank), &Tensor::values),
                  parcel(peer, block(inputs, peer), &Tensor::values));
      outputs_.add(parcel(peer, block(outputs, peer), &Tensor::values),
                   parcel(peer, pieces[peer], &Tensor::values));
      output_gradients_.add(parcel(peer, pieces[peer], &Tensor::gradient),
                            parcel(peer, block(outputs, peer), &Tensor::gradient));
      input_gradients_.add(parcel(peer, block(inputs, peer), &Tensor::gradient),
                           parcel(peer, share, &Tensor::gradient));
    }
    join_ = team.backend->compile(Concatenation{pieces, layer.output});
  }

  void forward(kernels::Mode mode) override {
    copies_[0]->forward(mode);
    run(inputs_);
    dense_->forward(mode);
    run(outputs_);
    join_->forward(mode);
  }

  void backward() override {
    join_->backward();
    run(output_gradients_);
    dense_->backward();
    run(input_gradients_);
    for (const auto& kernel : copies_) kernel->backward();
  }

 private:
  struct Trade {
    std::vector<Parcel> sent;
    std::vector<Parcel> received;

    void add(Parcel to, Parcel from) {
      sent.push_back(to);
      received.push_back(from);
    }
  };

  static kernels::Parameter at(kernels::Parameter whole, size_t offset) {
    return {whole.values + offset, whole.gradient + offset};
  }

  [[nodiscard]] size_t bytes(Shape shape) const {
    return shape.size() * team_.backend->traits().activation_bytes();
  }

  [[nodiscard]] Tensor allocate(Shape shape) const {
    const size_t room = team_.backend->traits().room(shape.size());
    return {shape, team_.backend->allocate<float>(room), team_.backend->allocate<float>(room)};
  }

  // One rank's images.
  [[nodiscard]] Tensor block(Tensor all, int rank) const {
    all.shape.images /= team_.world->size();
    for (float** start : {&all.values, &all.gradient})
      *start = reinterpret_cast<float*>(reinterpret_cast<std::byte*>(*start) + rank * bytes(all.shape));
    return all;
  }

  [[nodiscard]] Parcel parcel(int peer, const Tensor& tensor, float* Tensor::* part) const {
    return {peer, reinterpret_cast<std::byte*>(tensor.*part), bytes(tensor.shape)};
  }

  void run(const Trade& trade) const {
    team_.link->trade(trade.sent, trade.received);
    team_.link->wait();
  }

  Team team_;
  std::unique_ptr<Kernel> dense_;
  std::unique_ptr<Kernel> join_;
  std::vector<std::unique_ptr<Kernel>> copies_;
  Trade inputs_;
  Trade outputs_;
  Trade output_gradients_;
  Trade input_gradients_;
};

// Dense layers come last in every model, and so in the flat buffers.
class Hybrid final : public Summing {
 public:
  explicit Hybrid(const Team& members) : Summing(members), shared_(team.weights->gradients.size()) {}

  std::unique_ptr<kernels::Kernel> compile_dense(const Convolution& layer) override {
    layers_.push_back(layer);
    shared_ = offset_of(layer.weights.values);
    for (const auto part : Rows(layer, team.world->rank(), team.world->size()).parameters(layer))
      own(offset_of(part.data()), offset_of(part.data()) + part.size());
    return std::make_unique<SplitDense>(layer, team);
  }

  void compiled() override { share_up_to(shared_); }

  void settle() override {
    for (const auto& layer : layers_) {
      for (int rank = 0; rank < team.world->size(); ++rank) {
        for (const auto part : Rows(layer, rank, team.world->size()).parameters(layer))
          team.link->broadcast(rank, part);
      }
    }
    team.link->wait();
  }

 private:
  [[nodiscard]] size_t offset_of(const float* parameter) const {
    return parameter - team.weights->values.data();
  }

  size_t shared_;
  std::vector<Convolution> layers_;
};

}  // namespace

std::unique_ptr<Strategy> make_hybrid(const Team& team) { return std::make_unique<Hybrid>(team); }

}  // namespace tare::trainer
