#include "kernels/cuda/nccl.hpp"

#include <cstdlib>
#include <filesystem>
#include <future>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

namespace tare::kernels::cuda {
namespace {

void check_nccl(ncclResult_t status, const char* doing) {
  if (status != ncclSuccess)
    throw std::runtime_error(fmt::format("NCCL failed while {}: {}. {}", doing, ncclGetErrorString(status),
                                         ncclGetLastError(nullptr)));
}

std::chrono::seconds patience() {
  const char* given = std::getenv("TARE_NCCL_TIMEOUT");
  const long seconds = given != nullptr ? std::strtol(given, nullptr, 10) : 120;
  if (seconds < 1 || seconds > 86'400)
    throw std::invalid_argument("TARE_NCCL_TIMEOUT is not a number of seconds from 1 to 86400");
  return std::chrono::seconds(seconds);
}

// NCCL opens its connections at the first operation, so that belongs to the start.
ncclComm_t connect(int card, ncclUniqueId id, int rank, int ranks, float* value, cudaStream_t stream) {
  check(cudaSetDevice(card), "starting NCCL");
  ncclComm_t communicator = nullptr;
  check_nccl(ncclCommInitRank(&communicator, ranks, id, rank), "starting");
  check_nccl(ncclAllReduce(value, value, 1, ncclFloat32, ncclSum, communicator, stream), "connecting");
  check(cudaStreamSynchronize(stream), "starting NCCL");
  return communicator;
}

}  // namespace

NcclLog::NcclLog()
    : is_wanted_(std::getenv("NCCL_DEBUG") != nullptr),
      path_(std::filesystem::temp_directory_path() / "tare-nccl-XXXXXX"),
      descriptor_(mkstemp(path_.data())) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
  setenv("NCCL_DEBUG", "INFO", 1);
  setenv("NCCL_DEBUG_FILE", path_.c_str(), 1);
  if (!is_wanted_) setenv("NCCL_DEBUG_SUBSYS", "INIT", 1);
}

NcclLog::~NcclLog() {
  if (is_wanted_) std::ignore = std::fputs(text().c_str(), stderr);
  unlink();
  close(descriptor_);
}

void NcclLog::unlink() const { ::unlink(path_.c_str()); }

std::string NcclLog::text() const {
  std::string all(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0), '\0');
  all.resize(std::max<ssize_t>(pread(descriptor_, all.data(), all.size(), 0), 0));
  return all;
}

std::string make_nccl_id() {
  ncclUniqueId id;
  check_nccl(ncclGetUniqueId(&id), "looking for a network interface");
  return {std::data(id.internal), sizeof id.internal};
}

std::string nccl_version() {
  int code = 0;
  check_nccl(ncclGetVersion(&code), "telling its version");
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

NcclCollectives::NcclCollectives(Context& context, const std::string& id, int rank, int ranks)
    : context_(&context) {
  ncclUniqueId unique{};
  id.copy(std::data(unique.internal), sizeof unique.internal);
  const auto limit = patience();
  // A start that hangs cannot be stopped. Its thread is left behind, and the error ends the process.
  std::packaged_task task(connect);
  auto result = task.get_future();
  std::thread(std::move(task), context.card, unique, rank, ranks, context.allocate<float>(1), stream_.get())
      .detach();
  if (result.wait_for(limit) != std::future_status::ready) {
    throw std::runtime_error(fmt::format(
        "NCCL did not connect the ranks in {} s. Name the network in NCCL_SOCKET_IFNAME, wait longer "
        "with TARE_NCCL_TIMEOUT, or use --collectives mpi",
        limit.count()));
  }
  communicator_.reset(result.get());
}

cudaStream_t NcclCollectives::fork() {
  order(context_->stream, forked_, stream_);
  is_busy_ = true;
  return stream_.get();
}

void NcclCollectives::wait() {
  if (std::exchange(is_busy_, false)) order(stream_, joined_, context_->stream);
}

void NcclCollectives::sum(std::span<float> values, Wire wire) {
  if (wire == Wire::fp32)
    return check_nccl(ncclAllReduce(values.data(), values.data(), values.size(), ncclFloat32, ncclSum,
                                    communicator_.get(), fork()),
                      "adding");
  // In a step's first run, which is never captured.
  auto& halves = halves_[{values.data(), values.size()}];
  if (halves == nullptr) halves = context_->allocate<Bf16>(values.size());
  fork();
  narrow(values, Precision::bf16, halves, stream_);
  check_nccl(
      ncclAllReduce(halves, halves, values.size(), ncclBfloat16, ncclSum, communicator_.get(), stream_.get()),
      "adding");
  widen(halves, Precision::bf16, values, nullptr, stream_);
}

void NcclCollectives::sum_to(int root, std::span<float> values) {
  check_nccl(ncclReduce(values.data(), values.data(), values.size(), ncclFloat32, ncclSum, root,
                        communicator_.get(), fork()),
             "adding");
}

void NcclCollectives::broadcast(int root, std::span<float> values) {
  check_nccl(ncclBroadcast(values.data(), values.data(), values.size(), ncclFloat32, root,
                           communicator_.get(), fork()),
             "broadcasting");
}

void NcclCollectives::trade(std::span<const Parcel> sent, std::span<const Parcel> received) {
  cudaStream_t stream = fork();
  check_nccl(ncclGroupStart(), "trading");
  for (const auto& [peer, start, bytes] : sent)
    check_nccl(ncclSend(start, bytes, ncclUint8, peer, communicator_.get(), stream), "trading");
  for (const auto& [peer, start, bytes] : received)
    check_nccl(ncclRecv(start, bytes, ncclUint8, peer, communicator_.get(), stream), "trading");
  check_nccl(ncclGroupEnd(), "trading");
}

}  // namespace tare::kernels::cuda
