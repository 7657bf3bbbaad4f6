#pragma once

#include "trainer/data/dataset.hpp"

namespace tare::trainer {

// Shards, or a folder a class. Null where the path has neither for this split.
std::unique_ptr<Dataset> open_photographs(const DataRequest& request);

}  // namespace tare::trainer
