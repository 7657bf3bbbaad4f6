#include "kernels/cpu/onednn_sequence.hpp"

namespace tare::kernels::cpu {

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::primitive_attr OneDnnSequence::attributes() {
  dnnl::primitive_attr result;
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  result.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return result;
}

dnnl::memory OneDnnSequence::temporary(const dnnl::memory::desc& layout) {
  constexpr size_t kAlignment = 4096;
  temporaries_.push_back({dnnl::memory(layout, cpu_engine(), DNNL_MEMORY_NONE), bytes_});
  bytes_ += (layout.get_size() + kAlignment - 1) / kAlignment * kAlignment;
  workspace_->reserve(bytes_);
  return temporaries_.back().memory;
}

void OneDnnSequence::add(const dnnl::primitive_desc_base& description,
                         std::initializer_list<Argument> arguments) {
  Call call{.primitive = dnnl::primitive(description.get())};
  for (const auto& [role, memory] : arguments) {
    if (memory) call.arguments.push_back({role, bound_.emplace_back(memory).get()});
  }
  if (const auto scratchpad = description.scratchpad_desc(); scratchpad.get_size() > 0) {
    call.arguments.push_back({DNNL_ARG_SCRATCHPAD, temporary(scratchpad).get()});
  }
  calls_.push_back(std::move(call));
}

void OneDnnSequence::add_reorder(const dnnl::memory& from, const dnnl::memory& to, bool accumulate) {
  auto settings = attributes();
  if (accumulate) {
    dnnl::post_ops sum;
    sum.append_sum();
    settings.set_post_ops(sum);
  }
  add(dnnl::reorder::primitive_desc(from, to, settings), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

dnnl::memory OneDnnSequence::in_layout(const dnnl::memory& memory, const dnnl::memory::desc& layout) {
  if (memory.get_desc() == layout) return memory;
  auto copy = temporary(layout);
  add_reorder(memory, copy);
  return copy;
}

void OneDnnSequence::run() {
  // The workspace moves when a later kernel needs a larger one.
  for (const auto& [memory, offset] : temporaries_) memory.set_data_handle(workspace_->data() + offset);
  for (const auto& [primitive, arguments] : calls_) {
    dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive.get(), stream_.get(),
                                                   static_cast<int>(arguments.size()), arguments.data()),
                            "oneDNN could not run a primitive");
  }
  stream_.wait();
}

}  // namespace tare::kernels::cpu
