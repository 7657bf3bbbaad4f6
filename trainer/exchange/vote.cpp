#include "trainer/exchange/vote.hpp"

#include <array>
#include <utility>

#include <mpi.h>

namespace tare::trainer {

struct Vote::Ballots {
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  size_t next = 0;

  void await(size_t index, const std::function<void()>& meanwhile) {
    for (int done = 0; MPI_Test(&requests.at(index), &done, MPI_STATUS_IGNORE), done == 0;) meanwhile();
  }
};

Vote::Vote(const World& world) : ballots_(world.size() > 1 ? std::make_unique<Ballots>() : nullptr) {}
Vote::~Vote() = default;

int Vote::cast(int value, const std::function<void()>& meanwhile) {
  if (!ballots_) return value;
  const size_t index = ballots_->next++ % 2;
  ballots_->await(index, meanwhile);
  const int result = std::exchange(ballots_->values.at(index), value);
  MPI_Iallreduce(MPI_IN_PLACE, &ballots_->values.at(index), 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
                 &ballots_->requests.at(index));
  return result;
}

void Vote::close(const std::function<void()>& meanwhile) {
  for (size_t index = 0; ballots_ && index < 2; ++index) ballots_->await(index, meanwhile);
}

}  // namespace tare::trainer
