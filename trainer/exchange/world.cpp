#include "trainer/exchange/world.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include <fmt/format.h>
#include <mpi.h>

namespace tare::trainer {
namespace {

bool has_variable(const char* name) { return std::getenv(name) != nullptr; }

bool is_initialized() {
  int initialized = 0;
  MPI_Initialized(&initialized);
  return initialized != 0;
}

// Without a PMIx server, srun's tasks would each train alone and report a plausible figure.
void refuse_separate_copies(int ranks) {
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  if (tasks == nullptr || ranks > 1 || has_variable("OMPI_COMM_WORLD_SIZE") || std::string_view(tasks) == "1")
    return;
  throw std::runtime_error(fmt::format(
      "srun started {} tasks, but MPI sees this one alone. Give srun --mpi=pmix (`srun --mpi=list` shows "
      "the choices), and let the container runtime pass the environment on",
      tasks));
}

template <typename Sequence>
std::vector<Sequence> gather_sequences(const World& world, const Sequence& own, MPI_Datatype type) {
  if (world.size() == 1) return {own};
  if (world.rank() != 0) {
    MPI_Send(own.data(), static_cast<int>(own.size()), type, 0, 0, MPI_COMM_WORLD);
    return {};
  }
  std::vector<Sequence> all(world.size());
  all[0] = own;
  for (int rank = 1; rank < world.size(); ++rank) {
    MPI_Status status;
    int count = 0;
    MPI_Probe(rank, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, type, &count);
    all[rank].resize(count);
    MPI_Recv(all[rank].data(), count, type, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return all;
}

}  // namespace

World::World() {
  if (std::ranges::any_of(std::array{"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_SIZE"}, has_variable)) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  refuse_separate_copies(size_);
}

World::~World() {
  // After an error, finalising would wait for ranks that wait for this one.
  if (is_initialized() && std::uncaught_exceptions() == 0) MPI_Finalize();
}

void World::barrier() const {
  if (size_ > 1) MPI_Barrier(MPI_COMM_WORLD);
}

void World::broadcast(std::span<float> values) const {
  if (size_ > 1) MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_FLOAT, 0, MPI_COMM_WORLD);
}

double World::sum(double value) const {
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

std::vector<std::vector<double>> World::gather(const std::vector<double>& values) const {
  return gather_sequences(*this, values, MPI_DOUBLE);
}

std::vector<std::string> World::gather(const std::string& text) const {
  return gather_sequences(*this, text, MPI_CHAR);
}

void World::abort_others(int status) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (is_initialized() && finalized == 0) MPI_Abort(MPI_COMM_WORLD, status);
}

std::string World::library_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string_view(",\n\0", 3)));
}

}  // namespace tare::trainer
