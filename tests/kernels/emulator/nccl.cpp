#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>
#include <vector>

#include <mpi.h>
#include <nccl.h>

#include "tests/kernels/emulator/queue.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NCCL's
// names
using namespace tare::emulator;

struct ncclComm {
  MPI_Comm ranks;
  int rank;
  int sums = 0;
  std::atomic<ncclResult_t> state = ncclSuccess;
};

namespace {

constexpr std::string_view kId{"an id\0with a zero", 17};

struct Group {
  cudaStream_t stream = nullptr;
  std::vector<std::function<void(MPI_Request*)>> starts;
};

Group& group() {
  static Group open;
  return open;
}

void hang() { std::this_thread::sleep_for(std::chrono::hours(1)); }

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "an error"; }
const char* ncclGetLastError(ncclComm_t /*communicator*/) { return ""; }

ncclResult_t ncclGetVersion(int* version) {
  *version = 0;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  kId.copy(std::data(id->internal), kId.size());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int ranks, ncclUniqueId id, int rank) {
  require(std::string_view(std::data(id.internal), kId.size()) == kId, "every rank has the whole id");
  if (setting("EMULATED_NCCL_HANGS", 0) == 1) hang();
  if (ranks > setting("EMULATED_GPUS", 1) && std::getenv("NCCL_HOSTID") == nullptr) return ncclInvalidUsage;
  if (const char* log = std::getenv("NCCL_DEBUG_FILE"); log != nullptr)
    std::ofstream(log) << "NCCL INFO Channel 00/0 : 0[0] -> 1[1] [send] via NET/Emulated/" << rank << '\n';
  *communicator = new ncclComm{.rank = rank};
  MPI_Comm_dup(MPI_COMM_WORLD, &(*communicator)->ranks);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
  *state = communicator->state;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, size_t count, ncclDataType_t held,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  require(operation == ncclSum && (held == ncclFloat32 || held == ncclBfloat16), "floats are added");
  const auto type = held == ncclFloat32 ? CUDA_R_32F : CUDA_R_16BF;
  const bool after_start = ++communicator->sums > 1;
  if (after_start && setting("EMULATED_NCCL_HANGS", 0) == 2) hang();
  enqueue(stream, [=] {
    if (after_start && communicator->rank == 1 && setting("EMULATED_NETWORK_FAILS", 0) != 0) {
      communicator->state = ncclRemoteError;
      hang();
    }
    std::vector<float> values(count);
    for (size_t index = 0; index < count; ++index) values[index] = read(source, type, index);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM,
                  communicator->ranks);
    for (size_t index = 0; index < count; ++index) write(target, type, index, values[index]);
  });
  return ncclSuccess;
}

ncclResult_t ncclReduce(const void* source, void* target, size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, int root, ncclComm_t communicator, cudaStream_t stream) {
  require(operation == ncclSum && type == ncclFloat32 && source == target, "floats are added in place");
  enqueue(stream, [=] {
    const bool is_root = root == communicator->rank;
    MPI_Reduce(is_root ? MPI_IN_PLACE : source, is_root ? target : nullptr, static_cast<int>(count),
               MPI_FLOAT, MPI_SUM, root, communicator->ranks);
  });
  return ncclSuccess;
}

ncclResult_t ncclBroadcast(const void* source, void* target, size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t stream) {
  require(type == ncclFloat32 && source == target, "floats are broadcast in place");
  enqueue(stream, [=] { MPI_Bcast(target, static_cast<int>(count), MPI_FLOAT, root, communicator->ranks); });
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() { return ncclSuccess; }

ncclResult_t ncclSend(const void* source, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, cudaStream_t stream) {
  require(type == ncclUint8, "bytes are sent");
  group().stream = stream;
  group().starts.emplace_back([=](MPI_Request* request) {
    MPI_Isend(source, static_cast<int>(count), MPI_BYTE, peer, 0, communicator->ranks, request);
  });
  return ncclSuccess;
}

ncclResult_t ncclRecv(void* target, size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
  require(type == ncclUint8 && stream == group().stream, "bytes are received, on the stream that sends");
  group().starts.emplace_back([=](MPI_Request* request) {
    MPI_Irecv(target, static_cast<int>(count), MPI_BYTE, peer, 0, communicator->ranks, request);
  });
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  enqueue(group().stream, [starts = std::exchange(group().starts, {})] {
    std::vector<MPI_Request> requests(starts.size());
    for (size_t index = 0; index < starts.size(); ++index) starts[index](&requests[index]);
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  });
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
