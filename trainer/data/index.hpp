#pragma once

#include "trainer/data/parts.hpp"
#include "trainer/data/shards.hpp"

// The list of all photographs, which is all that stays in memory of them.
namespace tare::trainer {

// One part's samples. In a folder, a place is that of the file's relative path in `names`.
struct Index {
  std::vector<Place> places;
  std::string names;
};

// Each rank reads some of the parts, and all get all.
std::vector<Index> index_all(const Paths& parts, const Sharing& sharing);

}  // namespace tare::trainer
