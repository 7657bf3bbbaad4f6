#pragma once

#include <initializer_list>
#include <vector>

#include <dnnl.hpp>

#include "kernels/cpu/memory.hpp"

namespace tare::kernels::cpu {

const dnnl::engine& cpu_engine();

// oneDNN primitives that run one after another on arguments bound beforehand. Their temporaries and
// scratchpads lie in the shared workspace.
class OneDnnSequence {
 public:
  struct Argument {
    int role;
    dnnl::memory memory;
  };

  explicit OneDnnSequence(Workspace& workspace) : workspace_(&workspace) {}

  // Every primitive must be created with these.
  static dnnl::primitive_attr attributes();

  dnnl::memory temporary(const dnnl::memory::desc& layout);
  void add(const dnnl::primitive_desc_base& description, std::initializer_list<Argument> arguments);
  void add_reorder(const dnnl::memory& from, const dnnl::memory& to, bool accumulate = false);
  // `memory` itself, or a reordered copy.
  dnnl::memory in_layout(const dnnl::memory& memory, const dnnl::memory::desc& layout);

  void run();

 private:
  struct Call {
    dnnl::primitive primitive;
    std::vector<dnnl_exec_arg_t> arguments;
  };
  struct Temporary {
    dnnl::memory memory;
    size_t offset;
  };

  Workspace* workspace_;
  dnnl::stream stream_{cpu_engine()};
  std::vector<Call> calls_;
  std::vector<dnnl::memory> bound_;
  std::vector<Temporary> temporaries_;
  size_t bytes_ = 0;
};

}  // namespace tare::kernels::cpu
