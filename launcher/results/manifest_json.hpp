#pragma once

#include <nlohmann/json.hpp>

#include "launcher/results/folder.hpp"

// A key that a stored manifest lacks takes its default, so later releases can add some.
namespace tare::launcher {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RuntimeSpec, name, kind, mode, image, trainer, program,
                                                options, env, differs, command, prefix, mount, mpi, modules,
                                                gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Site, scheduler, partition, account, qos, constraint,
                                                gpu_type, sbatch, mpi, exclusive, bind_cpus, time,
                                                max_parallel, max_submit, modules, interface, transport,
                                                binds, scratch, env, job_template, report_template)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MetricSpec, name, pattern, unit, better, matches, skip, ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Study, name, workload, command, directory, folder, pack,
                                                prepare, input, templates, keep, scaling, metrics, estimate,
                                                builtins, builtins_only, scale, gpus_per_node, runtimes,
                                                repeats, margin, precision, max_repeats, node_hours, retries,
                                                warm_up, cells_per_allocation, seed, timeout, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Limits, longest, array_size, queued_tasks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, id, study, text, estimates, runtime_versions,
                                                image_hashes, programs, program_hashes, is_timed, limits,
                                                blocks, extensions)

}  // namespace tare::launcher
